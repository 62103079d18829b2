"""What an imported trace says of its own profiler: overhead, messages and missing work."""

import random

from foreign import (
    diagnostic_rows,
    event,
    nsys_export,
    overhead_rows,
    pytorch_trace,
)
from importing import Importing
from support import ANALYZE


def launch(at: int, runs_at: int, correlation: int, length: int = 100) -> list[dict]:
    return [
        event("cuda_runtime", "cudaLaunchKernel", at, 5, correlation=correlation),
        event("kernel", "k", runs_at, length, stream=7, correlation=correlation),
    ]


def call(name: str, start: int, end: int, correlation: int) -> dict:
    return event("cuda_runtime", name, start, end - start, correlation=correlation)


class Overhead(Importing):
    def with_gap(self, *events: dict) -> dict:
        """The GPU is idle from 110 µs to 40 ms, and the run ends at 40.11 ms."""
        return self.read([*events, *launch(0, 10, 1), *launch(40_000, 40_010, 9)])

    def overhead(self, name: str, start: int = 5000, length: int = 30_000) -> dict:
        return event("overhead", name, start, length) | {"pid": -1, "tid": 0}

    def query(self, sql: str) -> list[str]:
        return self.execute(ANALYZE, "sql", self.trace, sql).stdout.splitlines()[1:]

    def test_only_what_holds_a_pytorch_program_is_a_pause(self):
        for name in ("Activity Buffer Request", "Instrumentation", "Resource"):
            report = self.with_gap(self.overhead(name))
            self.assertEqual((report["totals"]["paused_ns"], report["complete"]), (30e6, True))
            self.assertEqual(self.query("SELECT pid FROM pauses"), ["42"])
        plain = self.with_gap()
        for name in ("Buffer Flush", "Command Buffer Full", "Unknown", "A kind of next year"):
            self.assertEqual(self.with_gap(self.overhead(name)), plain)

    def test_pauses_count_once_and_do_not_lengthen_the_run(self):
        spans = ((6000, 1000), (5000, 3000), (7000, 2000), (-900, 1000), (40_100, 900), (1e12, 5))
        self.with_gap(*(self.overhead("Resource", *span) for span in spans))
        self.assertEqual(
            self.query("SELECT start_ns / 1000, end_ns / 1000 FROM pauses"),
            ["0,100", "5000,8000", "8000,9000", "40100,40110"],
        )

    def test_loading_is_the_programs_and_counts_once(self):
        loads = "SELECT duration_ns FROM calls WHERE role = 'load'"
        for name in ("Lazy Function Loading", "Runtime Triggered Module Loading"):
            nested = self.overhead(name), self.overhead("Driver Compiler", 6000, 20_000)
            self.assertEqual(self.with_gap(*nested)["totals"]["paused_ns"], 0)
            self.assertEqual(self.query(loads), ["30000000"])
            self.with_gap(*nested, call("cudaLaunchKernel", 4990, 35_010, 2))
            self.assertEqual(self.query(loads), [])

    def test_nsys_holds_the_program_only_on_a_thread_that_queues_work(self):
        change = overhead_rows(
            "PROFILER_OVERHEAD",
            ("CUDA profiling initialization", 42, 400, 900),
            ("dlopen(libcupti.so.12)", 42, 500, 600),
            ("CUDA profiling data flush", 42, 1400, 1500),
            ("CUPTI Buffer flush", 43, 2400, 2900),
            ("CUPTI Instrumentation", 43, 3400, 3900),
            ("CUDA profiling initialization", 1 << 24, 3400, 3900),
            ("dlopen(libnvidia-ptxjitcompiler.so.1)", 42, 4400, 5900),
        ) + overhead_rows(
            "CUPTI_ACTIVITY_KIND_OVERHEAD",
            ("Activity Buffer Request", 42, 6400, 6420),
            ("Command Buffer Full", 42, 6500, 6900),
        )
        report = self.report(nsys_export(self.trace, change))
        self.assert_totals(report)
        self.assertEqual(report["totals"]["paused_ns"], 620_000)
        self.assertEqual(self.query("SELECT count(*) FROM calls"), ["16"])
        self.assertEqual(self.query("SELECT pid FROM processes"), ["42"])


class Messages(Importing):
    DOUBT = (2, "Not all CUDA events might have been collected.")
    NO_CUDA = (2, "No CUDA events collected. Does the process use CUDA?")

    def told(self, change: str) -> tuple[bool, list[str]]:
        report = self.report(nsys_export(self.trace, change))
        return report["complete"], [n for n in report["notes"] if n.startswith("Nsight Systems")]

    def test_a_healthy_run_gets_no_note(self):
        healthy = diagnostic_rows(
            (1, "Number of CUPTI events produced: 18, CUPTI buffers: 50."),
            (1, "Number of incomplete CUPTI events dropped: 0."),
            (1, "See /lost+found/events_1.log for program output"),
            (2, "No NVTX events collected. Does the process use NVTX?"),
            (2, "Not all OS runtime libraries events might have been collected."),
            (2, "Unable to collect CPU kernel IP/backtrace samples."),
        )
        self.assertEqual(self.told(healthy), (True, []))

    def test_a_loss_of_cuda_events_makes_the_trace_incomplete(self):
        for row in (self.DOUBT, (1, "Number of incomplete CUPTI events dropped: 10.")):
            note = f'Nsight Systems may have lost events: "{row[1]}"'
            self.assertEqual(self.told(diagnostic_rows(row)), (False, [note]))
        for change in (
            diagnostic_rows(self.DOUBT, self.NO_CUDA, pid=41),
            diagnostic_rows((2, "Not all NVTX events might have been collected.")),
        ):
            complete, notes = self.told(change)
            self.assertEqual((complete, len(notes)), (True, 1))

    def test_messages_are_few_short_and_plain_text(self):
        rows = [(2, f"Buffer {n} is\n\t<b>odd</b> %s") for n in range(50)]
        rows += [(2, "x" + "é" * 9999), *((2, "w" * n) for n in range(50)), (3, "Bad"), self.DOUBT]
        complete, notes = self.told(diagnostic_rows(*rows))
        self.assertEqual((complete, len(notes)), (False, 7))
        self.assertEqual(
            notes[1:4],
            [
                'Nsight Systems reported an error: "Bad"',
                'Nsight Systems warned: "Buffer 0 is <b>odd</b> %s"',
                f'Nsight Systems warned: "x{"é" * 159}..."',
            ],
        )
        self.assertIn("more messages", notes[-1])
        self.assertNotIn("<b>", self.markdown())

    def test_an_empty_export_gets_the_cause_that_the_profiler_gives(self):
        empty = "DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY;"
        cause = (2, "Installed CUDA driver version (13.1) is not supported by this build.")
        self.told(empty + diagnostic_rows(self.NO_CUDA, cause))
        self.assertRegex(self.markdown(), "no GPU work.*\n.*is not supported")
        self.assertNotIn("trace=cuda", self.markdown())
        self.told(empty + diagnostic_rows(self.NO_CUDA))
        self.assertIn("trace=cuda", self.markdown())

    def test_pytorchs_log_is_read(self):
        clean = self.read(pytorch_trace())
        for key, message, complete in (
            ("INFO", "Record counts: Out-of-range = 38, CUPTI stopped early? = 0", None),
            ("INFO", "Record counts: Out-of-range = 38, GPU stopped early? = 1", False),
            ("WARNING", "Exceeded max GPU buffer count (33 >= 33) - terminating tracing", False),
            ("WARNING", "Dropped 12 activity records", False),
            ("WARNING", "Unexpected activity type: 40", True),
            ("ERROR", "bufferCompleted called with unknown buffer", True),
        ):
            line = f"{key}:2024-04-03 18:51:35 11:11 CuptiActivityApi.cpp:161] {message}"
            report = self.read(pytorch_trace() | {key: [7, line]})
            if complete is None:
                self.assertEqual(report, clean)
            else:
                self.assertEqual(report["complete"], complete)
                self.assertIn(f': "{message}"', "".join(report["notes"]))
        for odd in ([], 7, "text", {"a": []}, [[]], None):
            self.assertEqual(self.read(pytorch_trace() | {"ERROR": odd}), clean)


class MissingWork(Importing):
    QUEUED = (*launch(0, 400_000, 1, 9000), call("cudaStreamSynchronize", 1000, 409_010, 5))

    def assert_waits(self, events: list[dict], milliseconds: int) -> None:
        report = self.read(events)
        self.assert_note(report, f"waits {milliseconds} ms for GPU work that is not in the file")
        self.assertEqual(
            (report["complete"], report["totals"]["paused_ns"]), (False, milliseconds * 10**6)
        )
        self.assertEqual(report["totals"]["busy_ns"], report["totals"]["kernel_ns"])

    def test_a_wait_behind_work_from_before_the_trace_is_not_an_idle_gpu(self):
        self.assert_waits(list(self.QUEUED), 399)
        self.assertLess(self.report()["program"]["serial_fraction"], 0.2)
        self.assertNotIn("host-bound", self.markdown())
        # Two threads that wait together count once, and other work interrupts the wait.
        self.assert_waits([*self.QUEUED, call("cudaMemcpy", 2000, 409_020, 6)], 399)
        self.assert_waits([*self.QUEUED, *launch(500, 600, 2, 99_400)], 300)

    def test_graphs_without_kernels_are_found_in_any_order(self):
        events = []
        for step in range(100):
            at, first = step * 6000, 10 * step + 1
            events += launch(at, at + 10, first)
            events += [call("cudaGraphLaunch", at + 20, at + 30, first + 1)]
            events += [call("cudaStreamSynchronize", at + 200, at + 5200, first + 2)]
        self.assert_waits(events, 500)
        self.assert_waits(random.Random(1).sample(events, len(events)), 500)

    def test_other_long_waits_are_the_programs(self):
        sync = self.QUEUED[2]
        for why, events in {
            "nothing is queued": [*launch(0, 10, 1), sync, *launch(409_020, 409_030, 6)],
            "another GPU works": [*self.QUEUED, event("kernel", "k", 0, 4e5, stream=7, device=1)],
            "a host function runs": [*self.QUEUED, call("cudaLaunchHostFunc", -9, -5, 0)],
            "the launch is slow": [call("cudaLaunchKernel", 0, 399_990, 1), *self.QUEUED[1:]],
            "a copy is staged": [call("cudaMemcpy", 0, 409_010, 1), self.QUEUED[1]],
            "the clocks disagree": [*launch(0, 5000, 1), call("cudaDeviceSynchronize", 9, 5200, 2)],
            "the run is far longer": [*self.QUEUED, *launch(10**7, 10**7 + 10, 9)],
            "a graph has a host node": [
                call("cudaGraphLaunch", 0, 5, 1),
                event("kernel", "k", 10, 100, stream=7, correlation=1),
                *self.QUEUED[1:],
            ],
        }.items():
            with self.subTest(why):
                report = self.read(events)
                self.assertEqual((report["complete"], report["totals"]["paused_ns"]), (True, 0))
