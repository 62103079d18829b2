"""Runs that are traced only in part."""

import re

import trace_reader
from support import ANALYZE, COLLECT, ROOT, Case, Collecting, by_name
from trace_builder import US, Trace

MS = 1000 * US


class Recording(Collecting):
    def test_delay_and_duration_finish_the_trace_and_free_the_program(self):
        steps = "start push:0 new_kernel:50 steady:2500 traced await_line loop:1 exit:3"
        running = self.start(steps, "--delay", "0.8", "--duration", "0.8")
        self.assertRegex(running.stderr.readline(), "recorded .* with counters and stalls")
        self.assertEqual((running.stdout.readline(), running.poll()), ("free\n", None))
        report = self.report(None, "--range", "outer")
        self.assertEqual((report["complete"], report["run"]["exit_status"]), (True, None))
        self.assertNotIn("newcomer", by_name(report))
        self.assertAlmostEqual(report["traced"]["ns"], 800 * MS, delta=200 * MS)
        self.assert_verdict(by_name(report)["streaming"], "bandwidth", "dram")
        running.communicate("\n")
        self.assertEqual(running.returncode, 3)

    def test_a_process_that_starts_after_the_duration_is_left_alone(self):
        done = self.collect("nap:600 start traced", "--duration", "0.1")
        self.assertEqual(
            (done.stdout, done.stderr),
            ("free\n", "gpucollect: no GPU work was seen in the time to be recorded\n"),
        )

    def test_the_profiler_calls_count_only_on_request(self):
        steps = (
            "start new_kernel:9"
            + " profile:1 push:1 loop:10 pop profile:0 push:0 new_kernel:9 nap:200 pop" * 3
        )
        self.collect(steps)
        self.assertEqual(
            (self.report()["totals"]["launches"], self.report()["traced"]), (126, None)
        )
        self.collect(steps, "--profiler-calls")
        report = self.report()
        self.assertEqual(
            (report["complete"], report["totals"]["launches"], report["traced"]["windows"]),
            (True, 90, 3),
        )
        self.assertEqual([entry["name"] for entry in report["ranges"]], ["inner"])
        self.assertLess(report["program"]["process"]["breakdown_ns"]["idle_host"], 100 * MS)
        self.assertIn(
            "cudaProfilerStart", self.collect("start new_kernel:1", "--profiler-calls").stderr
        )

    def test_untraced_work_that_is_still_running_is_not_idle_time(self):
        self.collect(
            "start queue_slow:10 profile:1 new_kernel:100", "--profiler-calls", "--timeline-only"
        )
        self.assertLess(self.report()["traced"]["ns"], 300 * MS)

    def test_light_gives_the_verdicts_and_estimates_the_totals(self):
        self.collect("start" + " loop:100" * 30 + " new_kernel:100", "--light")
        report = self.report()
        self.assertEqual((report["complete"], report["coverage"]["sampled"]), (True, 1))
        self.assert_verdict(by_name(report)["newcomer"], "bandwidth")
        self.assertLess(report["traced"]["launches"], 8000)
        self.assertAlmostEqual(report["totals"]["launches"], 9100, delta=4)
        self.assertAlmostEqual(report["totals"]["kernel_ns"] / (2290 * MS), 1, delta=0.1)
        self.assertLess(by_name(report)["newcomer"]["launches"], 500)

    def test_bad_times_are_refused(self):
        for options in (
            ["--delay", "soon"],
            ["--delay", ""],
            ["--duration", "0"],
            ["--duration", "nan"],
            ["--light", "--deep"],
        ):
            self.assertIn(options[0], self.execute(COLLECT, *options, "true", status=125).stderr)


class Analysis(Case):
    def light(self, *lengths: int) -> None:
        """A window each second, of 100 launches in 100 ms, with 900 skipped after each."""
        trace = Trace(mode="light", end_ns=1000 * MS * len(lengths))
        work = trace.kernel("work")
        for window, length in enumerate(lengths):
            start = window * 1000 * MS
            for launch in range(100):
                trace.launch(work, start + launch * MS, length)
            counts = {
                "calls": 100,
                "skipped_calls": 900,
                "launches": 100,
                "kernel_ns": 100 * length,
            }
            trace.row(
                "windows",
                process=0,
                start_ns=start,
                end_ns=start + 100 * MS,
                novel=not window,
                **counts,
            )
        self.trace.unlink(missing_ok=True)
        trace.save(self.trace)

    def test_time_between_windows_is_left_out_and_totals_are_scaled(self):
        self.light(*[750 * US] * 4)
        report = self.report()
        totals, steady = report["totals"], report["program"]["steady_state"]
        self.assertEqual(
            (totals["launches"], totals["kernel_ns"], totals["error"]),
            (4000, 3000 * MS, {"launches": 0, "kernel_ns": 0}),
        )
        self.assertEqual(
            (steady["step_ns"], steady["serial_fraction"], report["traced"]["ns"]),
            (MS, 0.25, 400 * MS),
        )
        self.assertEqual(report["kernels"][0]["launches"], 4000)
        self.assertIn("**estimates** for the whole run: **4,000** (±0%) launches", self.markdown())

    def test_the_underfilled_time_is_a_part_of_the_computing_that_is_shown(self):
        text = self.markdown(ROOT / "tests/data/recordings/gpt2-graph-light.db")
        computing = re.search(r"Kernels computing .*\| +([\d.]+) s \(\d+%\) \|\n", text)[1]
        underfilled = re.search(r"Of all the computing, ([\d.]+) s is in underfilled", text)[1]
        self.assertAlmostEqual(float(underfilled) / float(computing), 0.83, delta=0.02)

    def test_the_error_follows_the_windows_spread_and_not_the_warm_up(self):
        self.light(100 * US, *[750 * US] * 3)
        self.assertEqual(self.report()["totals"]["error"]["kernel_ns"], 0)
        self.light(*[700 * US, 800 * US] * 4)
        self.assertAlmostEqual(self.report()["totals"]["error"]["kernel_ns"], 0.07, delta=0.02)
        self.light(750 * US)
        self.assertIsNone(self.report()["totals"]["error"]["kernel_ns"])

    def test_a_window_ends_before_the_first_of_several_graphs_that_are_corrupt(self):
        for skipped, late, kept in ((5, 0, 12), (5, 9 * MS, 8), (0, 9 * MS, 12)):
            trace = Trace(end_ns=20 * MS)
            node = trace.kernel("node")
            for launch in range(6):
                call, start = trace.call("cuGraphLaunch", launch * MS, US), launch * MS + 9 * US
                for offset in (0, 100 * US):
                    trace.launch(node, start + offset, 90 * US + late * (launch >= 4), call)
            counts = {"calls": 6, "skipped_calls": skipped, "launches": 12, "kernel_ns": 0}
            trace.row("windows", process=0, start_ns=0, end_ns=15 * MS, novel=1, **counts)
            self.trace.unlink(missing_ok=True)
            report = self.report(trace.save(self.trace))
            self.assertEqual((report["totals"]["launches"], report["complete"]), (kept, kept == 12))

    def test_a_corrupt_last_kernel_is_told_from_one_that_is_always_long(self):
        for launches, late, kept in ((6, 0, 12), (1, 0, 2), (6, MS, 10)):
            trace = Trace(end_ns=20 * MS)
            short, long = trace.kernel("short"), trace.kernel("long")
            for launch in range(launches):
                call, start = trace.call("cuGraphLaunch", launch * MS, US), launch * MS + 9 * US
                trace.launch(short, start, 10 * US, call)
                trace.launch(long, start + 11 * US, 900 * US + late * (launch == 5), call)
            counts = {"calls": launches, "skipped_calls": 5, "launches": 2 * launches}
            trace.row(
                "windows", process=0, start_ns=0, end_ns=15 * MS, kernel_ns=0, novel=1, **counts
            )
            self.trace.unlink(missing_ok=True)
            report = self.report(trace.save(self.trace))
            self.assertEqual((report["totals"]["launches"], report["complete"]), (kept, not late))

    def test_a_corrupt_kernel_is_found_on_a_graphs_side_stream(self):
        for slow_launch, kept in ((None, 12), (2, 12), (5, 10)):
            trace = Trace(end_ns=20 * MS)
            root, branch = trace.kernel("root"), trace.kernel("branch")
            side = trace.row("streams", process=0, device=0, cuda_id=8)
            for launch in range(6):
                call, start = trace.call("cuGraphLaunch", launch * MS, US), launch * MS + 9 * US
                end = trace.launch(root, start, 10 * US, call)
                trace.launch(branch, end, (900 if launch == slow_launch else 90) * US, call, side)
            counts = {"calls": 6, "skipped_calls": 5, "launches": 12, "kernel_ns": 0}
            trace.row("windows", process=0, start_ns=0, end_ns=15 * MS, novel=1, **counts)
            self.trace.unlink(missing_ok=True)
            report = self.report(trace.save(self.trace))
            self.assertEqual((report["totals"]["launches"], report["complete"]), (kept, kept == 12))

    def test_exports_keep_the_runs_own_times(self):
        self.light(750 * US, 750 * US)
        answer = self.execute(ANALYZE, "sql", self.trace, "SELECT max(start_ns) FROM launches")
        self.assertIn(
            str(trace_reader.records(self.trace, "kernel")[-1]["start_ns"]), answer.stdout
        )
