"""Traces of PyTorch's profiler and exports of Nsight Systems, as users really have them."""

import gzip
import json
import random

from foreign import (
    DEVICE,
    EPOCH_US,
    KERNEL,
    diagnostic_rows,
    event,
    nsys_export,
    overhead_rows,
    pytorch_trace,
)
from rendering import table_after
from support import ANALYZE, Case

TOTALS = {"launches": 8, "kernel_ns": 2_400_000, "busy_ns": 2_560_000, "span_ns": 7_350_000}


class Importing(Case):
    def read(self, content: dict | list | str | bytes) -> dict:
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        self.trace.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.report()

    def assert_totals(self, report: dict) -> None:
        self.assertEqual(
            ({name: report["totals"][name] for name in TOTALS}, report["complete"]), (TOTALS, True)
        )

    def assert_the_run(self, report: dict) -> None:
        self.assert_totals(report)
        (kernel,) = report["kernels"]
        self.assert_verdict(kernel, "unknown", basis="estimated")
        self.assertEqual(
            (kernel["name"], kernel["launched_by"], kernel["occupancy"]["theoretical"]),
            (KERNEL, "aten::mul", 0.125),
        )
        self.assertAlmostEqual(kernel["serial_fraction"], 0.1 / 0.99, places=5)
        self.assertEqual(report["program"]["steady_state"]["step_ns"], 1_000_000)
        self.assertEqual(
            (report["findings"][0]["kind"], report["findings"][0]["up_to"]), ("host_bound", True)
        )

    def refused(self, content: bytes, cause: str, name: str = "file") -> None:
        (self.folder / name).write_bytes(content)
        self.assertRegex(self.execute(ANALYZE, name, status=2).stderr, cause)


class PyTorch(Importing):
    def test_a_trace_gives_all_that_its_timeline_and_geometry_prove(self):
        report = self.read(pytorch_trace())
        self.assert_the_run(report)
        self.assertEqual(report["copies"][0]["from_memory"], "pinned")
        text = self.markdown()
        self.assertEqual(text.count("gpucollect PROGRAM"), 1)
        self.assertEqual(
            list(table_after("Kernels", text)[0])[3:], ["Serial", "Occupancy", "Launched by"]
        )
        for name, launches in (("ProfilerStep", 8), ("ProfilerStep#3", 1), ("aten::mul", 8)):
            self.assertEqual(self.report(None, "--range", name)["totals"]["launches"], launches)

    def test_however_it_was_saved_the_result_is_the_same(self):
        trace = pytorch_trace()
        clean, text = self.read(trace), json.dumps(trace, indent="\t").encode()
        backwards = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
        shuffled = random.Random(2).sample(trace["traceEvents"], len(trace["traceEvents"]))
        for saved in (
            b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
            b" \n" * 99_999 + json.dumps(trace, separators=(" , ", " : ")).encode() + b"\n",
            json.dumps(trace, separators=",:").replace("<", r"\u003c"),
            text.replace(b'"dur": 300', b'"dur": 0.3000e+3'),
            text.replace(b'"stream":', b'"group": , "rate": -inf, "stream":'),
            backwards,
            trace | {"traceEvents": shuffled},
            b"".join(gzip.compress(text[at : at + 999]) for at in range(0, len(text), 999)),
        ):
            self.assertEqual(self.read(saved), clean)
        self.assert_totals(self.read(trace["traceEvents"]))

    def test_events_are_read_across_the_edges_of_the_read_buffer(self):
        for padding in range(262_000, 262_150, 7):
            self.assert_totals(self.read({"pad": "x" * padding} | pytorch_trace()))
        self.assert_totals(self.read(json.dumps(pytorch_trace()).replace("FRAME", "y" * 10**6)))

    def test_what_python_frames_are_called_changes_only_their_names(self):
        def nameless(report: dict) -> dict:
            for site in report["sites"]:
                for frame in (site, site["own"], *site["stack"]):
                    frame["function"] = None
            return report

        trace = pytorch_trace()
        clean = nameless(self.read(trace))
        last = [
            dict(sorted(e.items(), key=lambda item: item[0] == "name"))
            for e in trace["traceEvents"]
        ]
        for text in (json.dumps(trace), json.dumps(trace | {"traceEvents": last}, separators=",:")):
            for name in (
                b"\xff\xc3",
                b"C:\\Users\\x",
                b"ends\\",
                b'a "b" c',
                b"\t\x01",
                b'\\"}, {',
            ):
                with self.subTest(name):
                    report = self.read(text.encode().replace(b"FRAME", name))
                    self.assertEqual(nameless(report), clean)
            # The end of this name cannot be told, so its frames are left out, and nothing else is.
            frameless = [e for e in trace["traceEvents"] if e["cat"] != "python_function"]
            self.assertEqual(
                self.read(text.replace("FRAME", '["a", "b"] c')),
                self.read(trace | {"traceEvents": frameless}),
            )

    def test_times_are_not_rounded_through_a_double(self):
        events = [event("kernel", "k", 0, "D", stream=7), event("kernel", "k", 1, "D", stream=7)]
        text = (
            json.dumps(events)
            .replace('"D"', "0.0015")
            .replace(f"{EPOCH_US + 1}", f"{EPOCH_US}.101")
        )
        totals = self.read(text)["totals"]
        self.assertEqual((totals["kernel_ns"], totals["span_ns"]), (4, 103))

    def test_a_file_cut_short_is_marked_incomplete(self):
        text = json.dumps(pytorch_trace()).encode()
        packed, launches = gzip.compress(text), []
        for cut in (*range(500, len(text), 397), len(text) - 2, len(text) - 1):
            report = self.read(text[:cut])
            self.assertFalse(report["complete"])
            launches.append(report["totals"]["launches"])
        self.assertEqual((launches, launches[-1]), (sorted(launches), 8))
        for damaged in (
            packed[:-200],
            packed[:-3],
            text[:5000] + bytes(4096),
            text.replace(b'"grid":', b"}}", 1),
        ):
            self.assertFalse(self.read(damaged)["complete"])
        self.refused(text[:230], "cut short")
        self.refused(packed[:-8] + bytes(8), "damaged")

    def test_a_kernel_without_valid_times_is_counted_and_reported(self):
        for times in ({"ts": 0, "dur": 0}, {"dur": -5}, {"ts": "soon"}, {"dur": 1e30}):
            trace = pytorch_trace()
            trace["traceEvents"].insert(0, event("kernel", "lost", 0, 1, stream=7) | times)
            report = self.read(trace)
            self.assertEqual(
                (report["totals"]["launches"], report["totals"]["span_ns"], report["complete"]),
                (9, TOTALS["span_ns"], False),
            )

    def test_what_the_trace_does_not_say_is_null(self):
        trace = pytorch_trace(grid=None, block=None)
        (kernel,) = self.read(trace)["kernels"]
        self.assertEqual(
            (kernel["budget"], kernel["grid"], kernel["serial_fraction"]), ("unknown", None, None)
        )
        for devices in ([], [DEVICE | {"warpSize": 64, "computeMinor": 4}]):
            (kernel,) = self.read(pytorch_trace(grid=[1, 1, 1]) | {"deviceProperties": devices})[
                "kernels"
            ]
            self.assertEqual(
                (kernel["budget"], kernel["occupancy"]["theoretical"]), ("unknown", None)
            )

    def test_layers_are_not_taken_for_steps_and_few_steps_are_compared_as_steps(self):
        trace = pytorch_trace(40)
        trace["traceEvents"] = [event("user_annotation", "ProfilerStep#1", 0, 40_000)] + [
            e for e in trace["traceEvents"] if "Profiler" not in e["name"]
        ]
        self.assertEqual(self.read(trace)["program"]["steady_state"]["steps"], 1)
        for name, trace in (
            ("a", pytorch_trace(2)),
            ("b", pytorch_trace(4)),
            ("c", pytorch_trace(1, 330)),
        ):
            (self.folder / name).write_text(json.dumps(trace))
        self.execute(ANALYZE, "diff", "--fail-over", "5%", "a", "b")
        self.execute(ANALYZE, "diff", "--fail-over", "5%", "a", "c", status=1)

    def test_other_files_are_told_what_to_do(self):
        for content in (
            b"{}",
            b"[]",
            b"[1, 2]",
            b'{"a": [{"b": 1}]}',
            b'{"traceEvents": [{"ph": "X", "cat": "v8"}]}',
            b"[10:00] log",
            gzip.compress(b"text"),
        ):
            self.refused(content, "not a trace.*export_chrome_trace")
        self.refused(b"NVIDIA Tegra Profiler Report", "nsys export --type sqlite")
        self.refused(b"\0\1", "nsys export --type sqlite", "report1.nsys-rep")
        self.refused(json.dumps(pytorch_trace()).encode("utf-16"), "save it as UTF-8")
        self.refused(json.dumps(pytorch_trace()).encode() * 2, "a file of its own")
        self.refused(b'{"traceEvents": [{"name": "' + b"x" * 2**25, "32 MiB")
        self.assert_note(
            self.read([event("cpu_op", "aten::add", 0, 5)]), "no GPU work.*ProfilerActivity.CUDA"
        )

    def test_a_folder_of_ranks_and_every_command(self):
        job = self.folder / "job"
        job.mkdir()
        for rank in range(2):
            trace = json.dumps(pytorch_trace() | {"distributedInfo": {"rank": rank}}).encode()
            (job / f"{rank}.pt.trace.json.gz").write_bytes(gzip.compress(trace))
        (job / "config.json").write_text('{"batch": 8}')
        for form in ("sqlite", "perfetto"):
            self.execute(ANALYZE, "export", "--format", form, "-o", job / f"out.{form}.json", job)
        self.assertEqual(
            self.execute(ANALYZE, "sql", job, "SELECT count(*) n FROM launches").stdout, "n\n16\n"
        )
        self.assertIn("Rank 1", table_after("By rank", self.markdown(job))[1]["Rank"])
        self.assertIn(
            "exported it", self.execute(ANALYZE, job / "out.perfetto.json", status=2).stderr
        )
        self.read({"pad": "x" * 99_999} | pytorch_trace())
        self.assertIn("an input", self.execute(ANALYZE, "-o", *[self.trace] * 2, status=2).stderr)
        self.read(pytorch_trace())
        for recording in (self.trace, job / "0.pt.trace.json.gz"):
            self.assertIn(
                "would overwrite", self.execute(ANALYZE, "-o", recording, job, status=2).stderr
            )


class Nsys(Importing):
    def changed(self, change: str = "") -> dict:
        return self.report(nsys_export(self.trace, change))

    def test_an_export_gives_the_same_run(self):
        report = self.changed()
        self.assert_the_run(report)
        self.assertEqual(
            (report["devices"][0]["name"], report["copies"][0]["from_memory"]), ("GPU", "pageable")
        )
        (self.folder / "other").write_text(json.dumps(pytorch_trace()))
        diff = json.loads(
            self.execute(ANALYZE, "diff", "--format=json", "other", self.trace).stdout
        )
        self.assertEqual([kernel["status"] for kernel in diff["kernels"]], ["same"])

    def test_a_process_may_number_the_gpus_in_its_own_way(self):
        report = self.changed(
            "CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);"
            "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 42)"
        )
        self.assertEqual([device["name"] for device in report["devices"]], ["Display"])

    def test_any_table_or_newer_column_may_be_absent(self):
        for change in (
            "DROP TABLE TARGET_INFO_GPU",
            "DROP TABLE NVTX_EVENTS",
            "DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME",
            "DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE correlationId % 3 = 0",
            "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET correlationId = NULL, gridX = NULL",
            "ALTER TABLE TARGET_INFO_GPU DROP cuDevice; ALTER TABLE NVTX_EVENTS DROP textId",
        ):
            self.assert_totals(self.changed(change))
        empty = self.changed(
            "DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY"
        )
        self.assert_note(empty, "no GPU work.*--trace=cuda")

    def test_processes_whose_correlations_collide_keep_their_own_ranges(self):
        report = self.changed(
            "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET globalPid = 43 << 24 WHERE start > 4000000;"
            "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME "
            "SELECT start - 999, end, (43 << 24) + 43, correlationId, 2 "
            "FROM CUPTI_ACTIVITY_KIND_RUNTIME;"
            "INSERT INTO NVTX_EVENTS VALUES (1, NULL, 59, 'never closed', NULL, (43 << 24) + 43),"
            "(5, NULL, 34, 'a mark', NULL, 42 << 24)"
        )
        self.assertEqual(
            {r["name"]: r["launches"] for r in report["ranges"]},
            {"aten::mul": 4, "never closed": 4},
        )

    def test_a_whole_graph_is_computing_but_no_kernel(self):
        report = self.changed(
            "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS SELECT * "
            "FROM CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL"
        )
        self.assertEqual(
            (
                report["totals"]["launches"],
                report["program"]["breakdown_ns"]["kernels"],
                len(report["copies"]),
            ),
            (0, TOTALS["kernel_ns"], 1),
        )
        self.assertRegex(self.markdown(), r"(?s)Kernels compute for.*cuda-graph-trace=node")

    def test_the_environment_reaches_no_output(self):
        before = nsys_export(self.trace).read_bytes()
        for words in (
            ["--format=md"],
            ["--format=json"],
            *(["export", "--format", form] for form in ("csv", "sqlite", "perfetto")),
        ):
            self.execute(ANALYZE, *words, "-o", "out", self.trace)
            self.assertNotIn(b"hunter2", (self.folder / "out").read_bytes())
        self.assertEqual(self.trace.read_bytes(), before)

    def test_a_damaged_export_is_refused(self):
        whole = nsys_export(self.trace, steps=999).read_bytes()
        self.refused(whole[: len(whole) // 2], "damaged")
        self.refused(whole[:-8192] + b"\xff" * 8192, "damaged")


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
