"""The real gpucollect and injected library, on the mock GPU of tests/support/mock_cuda."""

import mmap
import os
import pty
import signal
import time
from pathlib import Path

import trace_reader
from soak import sampler_of
from support import COLLECT, PROGRAM, Collecting, by_name

DENIED, BUSY = 35, 26  # CUPTI's error codes


class Sampling(Collecting):
    def test_one_run_gives_verdicts_and_stalls(self):
        done = self.collect("start copy:1000000 loop:40")
        self.assertRegex(
            done.stderr,
            r"\Agpucollect: recorded 120 launches of 3 kernels, with counters and stalls; "
            r"paused the program for [\d.]+ s. Next: gpuanalyze trace.db\n\Z",
        )
        report = self.report()
        kernels = by_name(report)
        self.assertEqual((report["complete"], len(report["notes"])), (True, 1))
        self.assert_note(report, "-lineinfo")
        self.assert_verdict(kernels["streaming"], "bandwidth", "dram")
        self.assert_verdict(kernels["crunching<float>"], "compute", "issue")
        self.assert_verdict(kernels["chasing"], "latency", "long_scoreboard")
        self.assertAlmostEqual(kernels["streaming"]["dram_gb_per_s"], 1800, delta=20)
        self.assertEqual(kernels["crunching<float>"]["stalls"], [{"reason": "wait", "share": 1}])
        self.assertEqual(
            [(c["direction"], c["gb_per_s"]) for c in report["copies"]], [("host_to_device", 10)]
        )
        self.assertEqual(report["devices"][0]["peak_dram_gb_per_s"], 2000)
        self.assertGreater(report["totals"]["paused_ns"], 0)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["board", "trace.db"])

    def test_kernels_launched_once_after_host_work_get_verdicts(self):
        self.collect("start nap:300 loop:1 nap:300 new_kernel:1")
        report = self.report()
        self.assertEqual(report["coverage"]["sampled"], 1)
        self.assert_note(report, "To get stalls")

    def test_a_new_kernel_ends_a_pc_sampling_slot(self):
        self.collect("start loop:10 new_kernel:1")
        self.assert_verdict(by_name(self.report())["newcomer"], "bandwidth")

    def test_nine_kernels_in_turn_each_get_evidence_and_their_timers_read_true(self):
        readings = [int(line) for line in self.collect("start stages:30").stdout.split()]
        coverage = self.report()["coverage"]
        self.assertEqual((coverage["sampled"], coverage["stalls"]), (1, 1))
        self.assertGreater(self.report()["totals"]["paused_ns"], 0)
        # A launch takes 400 µs. A busy machine can delay any stage, so the shortest is judged.
        self.assertAlmostEqual(min(readings), 400, delta=40)

    def test_twice_gives_one_trace_with_the_stalls_of_kernels_that_run_once(self):
        done = self.collect("start say:5 loop:1 graph:1", "--twice")
        self.assertEqual(done.stdout, "5\n5\n")
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 5))
        self.assertEqual((report["coverage"]["sampled"], report["coverage"]["stalls"]), (1, 1))
        self.assertEqual(by_name(report)["chasing"]["lines"][0]["line"], 12)
        self.assertEqual(len(trace_reader.query(self.trace, "SELECT * FROM processes")), 1)
        self.assertFalse([note for note in report["notes"] if "--twice" in note])

    def test_twice_does_not_repeat_a_program_that_failed(self):
        done = self.collect("start say:5 loop:1 exit:3", "--twice", status=3)
        self.assertEqual(done.stdout, "5\n")
        self.assert_note(self.report(), "not run again")
        self.assertIn("--twice", self.collect("start", "--twice", "--light", status=125).stderr)

    def test_twice_gives_a_file_on_standard_input_to_both_runs(self):
        (self.folder / "input").write_text("line\n")
        script = '"$0" --twice sh -c \'cat; "$0" start loop:1\' "$1" < input'
        self.assertEqual(self.execute("sh", "-c", script, COLLECT, PROGRAM).stdout, "line\nline\n")

    def test_sampling_backs_off(self):
        self.collect("start" + " loop:100" * 25)
        samples = trace_reader.records(self.trace, "sample")
        self.assertLess(len(samples), 6000)
        self.assertEqual(
            self.report()["coverage"] | {"counter_samples": 0},
            {"sampled": 1, "exact": 0, "stalls": 1, "sites": 1, "shapes": 0, "counter_samples": 0}
            | {"modelled": 0, "operators": None},
        )

    def test_a_settled_program_runs_with_the_counters_off(self):
        self.collect("start new_kernel:1 steady:3300" + " new_kernel:100" * 10 + " steady:3500")
        last = {
            kind: max(record["end_ns"] for record in trace_reader.records(self.trace, kind))
            for kind in ("sample", "switch", "kernel")
        }
        self.assertGreater(last["sample"], 3.3e9)
        self.assertEqual(sorted(last, key=last.get), ["sample", "switch", "kernel"])

    def test_an_idle_sampler_frees_its_image_and_samples_again_later(self):
        running = self.start(
            "start loop:10 pid await_line steady:7500 pid await_line new_kernel:100"
        )
        megabytes = []
        for _ in range(2):
            sampler = sampler_of(running.pid, int(running.stdout.readline()))
            pages = int(Path(f"/proc/{sampler}/statm").read_text().split()[0])
            megabytes.append(pages * mmap.PAGESIZE / 1e6)
            print(file=running.stdin, flush=True)
        running.communicate()
        self.assertGreater(megabytes[0] - megabytes[1], 150)
        self.assert_verdict(by_name(self.report())["newcomer"], "bandwidth")

    def test_launches_that_are_nearly_alike_are_told_apart(self):
        self.collect("start launch_configs:700", "--timeline-only")
        self.assertEqual(
            sorted((k["grid"][0], k["block"][0], k["launches"]) for k in self.report()["kernels"]),
            [(grid, 32 * warps, warps) for grid in range(1, 701) for warps in (1, 2, 3)],
        )

    def test_a_graph_has_every_launch_with_verdicts_and_stalls(self):
        self.collect("start graph:100")
        report = self.report()
        self.assertEqual(
            (
                report["totals"]["launches"],
                report["coverage"]["sampled"],
                report["coverage"]["stalls"],
            ),
            (200, 1, 1),
        )
        self.assertEqual(
            len({k["correlation"] for k in trace_reader.records(self.trace, "kernel")}), 100
        )

    def test_one_launch_of_a_graph_gives_stalls_even_to_short_kernels(self):
        self.collect("start small_graph:1000")
        self.assertEqual(self.report()["coverage"]["stalls"], 1)

    def test_calls_and_ranges_are_recorded(self):
        self.collect("push:0 start push:1 new_kernel:2 pop pop")
        names = trace_reader.strings(self.trace)
        outer, inner = trace_reader.records(self.trace, "range")
        calls = [
            c
            for c in trace_reader.records(self.trace, "call")
            if inner["start_ns"] < c["start_ns"] < inner["end_ns"]
        ]
        self.assertEqual(
            [names[r["name"]] for r in (outer, inner, *calls)],
            ["outer", "inner", "cuLaunchKernel", "cuLaunchKernel", "cuCtxSynchronize"],
        )
        self.assertEqual(
            [k["correlation"] for k in trace_reader.records(self.trace, "kernel")],
            [c["correlation"] for c in calls[:2]],
        )

    def test_the_calls_of_one_operator_are_one_range_and_wide_names_are_kept(self):
        self.collect("start push_wide operators:10 pop")
        self.assertEqual(
            [(entry["name"], entry["launches"]) for entry in self.report()["ranges"]],
            [("\u00e9tape \u524d\u5411 \U0001f680", 10), ("aten::add", 10)],
        )

    def test_without_counters_the_timeline_is_kept_and_the_remedy_named(self):
        for failure, remedy in (
            (f"cuptiProfilerInitialize:{DENIED}", "RestrictProfilingToAdminUsers"),
            (f"cuptiPmSamplingEnable:{BUSY}", "dcgmi"),
        ):
            self.environment["MOCK_FAIL"] = failure
            self.assertRegex(self.collect("start loop:20").stderr, f"(?s){remedy}.*timeline only")
            report = self.report()
            self.assert_note(report, remedy)
            self.assertEqual(
                {
                    (k["launches"], k["budget"], k["occupancy"]["theoretical"])
                    for k in report["kernels"]
                },
                {(20, "unknown", 1)},
            )
            self.collect("start loop:1", "--require-counters", status=125)

    def test_timeline_only_holds_no_launch(self):
        self.collect("start loop:20", "--timeline-only")
        self.assertEqual(
            {pause["reason"] for pause in trace_reader.records(self.trace, "pause")}, {0}
        )
        self.assertEqual(self.report()["totals"]["launches"], 60)

    def test_a_sampler_that_gives_nothing_or_overflows_gives_no_verdict(self):
        for variable, note in (
            ("MOCK_NO_SAMPLES", "no sampled verdict"),
            ("MOCK_OVERFLOW", "overflowed"),
        ):
            self.environment[variable] = "1"
            self.collect("start loop:20")
            report = self.report()
            self.assertEqual(
                {(k["budget"], k["throughput"]["dram"]) for k in report["kernels"]},
                {("unknown", None)},
            )
            self.assert_note(report, note)

    def test_reordered_gpus_are_matched_by_uuid(self):
        script = '"$0" start loop:40 & CUDA_VISIBLE_DEVICES=1,0 "$0" start new_kernel:100; wait'
        self.execute(COLLECT, "sh", "-c", script, PROGRAM)
        kernels = by_name(self.report())
        self.assertNotEqual(kernels["newcomer"]["device"], kernels["streaming"]["device"])
        for name, share in (("newcomer", 0.7), ("streaming", 0.9)):
            self.assertAlmostEqual(kernels[name]["throughput"]["dram"], share, delta=0.02)

    def test_a_part_of_a_gpu_is_not_judged_by_the_whole(self):
        for setting, steps, note in (
            ({}, "start green", "green context"),
            ({"MOCK_NAME": "Mock GPU MIG 1g.10gb"}, "start", "MIG instance"),
            ({"MOCK_NAME": "Mock GPU", "MOCK_MPS": "1"}, "start", "under MPS"),
        ):
            self.environment |= setting
            self.collect(f"{steps} loop:20")
            report = self.report()
            self.assert_note(report, note)
            self.assertEqual(
                {(k["launches"], k["budget"], k["serial_fraction"]) for k in report["kernels"]},
                {(20, "unknown", 0 if setting else None)},
            )

    def test_page_faults_are_named(self):
        self.collect("start paging:20 loop:2")
        report = self.report()
        self.assert_verdict(by_name(report)["faulting"], "latency", "page_faults")
        self.assertEqual(
            [k["paging_ns"] for k in report["kernels"]], [15_000_000, None, None, None]
        )
        self.assertIn("page_faults", [finding["kind"] for finding in report["findings"]])
        self.assertIn("latency: page faults of managed memory", self.markdown())

    def test_check_names_what_is_allowed_and_the_remedy_for_the_rest(self):
        self.assertEqual(self.execute(COLLECT, "--check").stdout.count(" yes "), 9)
        self.environment["MOCK_FAIL"] = f"cuptiProfilerInitialize:{DENIED}"
        self.assertRegex(
            self.execute(COLLECT, "--check", status=1).stdout,
            r"timeline +yes .*\ncounters +NO .*RestrictProfilingToAdminUsers.*\nstalls +NO",
        )


class CommandLine(Collecting):
    def test_streams_and_status_are_the_programs(self):
        done = self.execute(COLLECT, "sh", "-c", "cat; echo oops >&2; exit 7", input="in", status=7)
        self.assertEqual(
            (done.stdout, done.stderr), ("in", "oops\ngpucollect: no GPU work was seen\n")
        )

    def test_its_own_failures_leave_an_earlier_trace_in_place(self):
        self.trace.write_text("earlier")
        self.execute(COLLECT, status=125)
        self.assertIn("needs a file", self.execute(COLLECT, "-o", "-", "true", status=125).stderr)
        self.execute(COLLECT, "./trace.db", status=126)
        self.execute(COLLECT, "./absent", status=127)
        self.assertEqual(self.collect("say:1", "-o", "no/such/folder.db", status=125).stdout, "")
        self.assertEqual(
            [(path.name, path.read_text()) for path in self.folder.iterdir()],
            [("trace.db", "earlier")],
        )

    def test_an_earlier_trace_is_renamed(self):
        self.collect("start new_kernel:1")
        self.assertIn("trace.db.1", self.collect("start new_kernel:2").stderr)
        self.assertEqual(
            [
                self.report(self.folder / name)["totals"]["launches"]
                for name in ("trace.db.1", "trace.db")
            ],
            [1, 2],
        )

    def test_arguments_are_recorded_only_on_request(self):
        self.environment["TOKEN"] = "hunter2"
        self.execute(COLLECT, "true", "hunter2")
        self.assertNotIn(b"hunter2", self.trace.read_bytes())
        self.execute(COLLECT, "--record-args", "--title", "Mine", "true", "a", "b")
        run = self.report()["run"]
        self.assertEqual((run["title"], run["program"], run["arguments"]), ("Mine", "true", "a b"))

    def test_a_running_trace_opens_and_a_signal_reaches_the_program(self):
        running = self.start("start new_kernel:3 say:1 nap:100000")
        running.stdout.readline()
        deadline = time.monotonic() + 30
        while self.report()["totals"]["launches"] != 3:
            self.assertLess(time.monotonic(), deadline)
        self.assertIn("another gpucollect", self.collect("start", status=125).stderr)
        running.terminate()
        self.assertEqual(running.wait(), -signal.SIGTERM)
        self.assertEqual(self.report()["run"]["exit_status"], 128 + signal.SIGTERM)

    def test_a_terminal_shows_progress(self):
        pid, terminal = pty.fork()
        if not pid:
            os.execve(
                COLLECT,
                [COLLECT, "-o", self.trace, PROGRAM, "start", "new_kernel:3", "nap:2600"],
                self.environment,
            )
        os.waitpid(pid, 0)
        with open(terminal, "rb", buffering=0) as screen:
            self.assertRegex(
                screen.read(4096).decode(), r"gpucollect: \d s, 3 launches.*\ngpucollect: recorded"
            )
