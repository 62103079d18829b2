"""Whatever is missing from a trace, the trace says so."""

import re
import signal

import trace_reader
from support import Collecting, by_name


class LosingNothingInSilence(Collecting):
    def test_a_sudden_end_keeps_what_came_before(self):
        for ending, status in (("_exit:4", 4), (f"die:{signal.SIGKILL:d}", -signal.SIGKILL)):
            self.collect(f"start loop:10 nap:600 {ending}", status=status)
            report = self.report()
            self.assertEqual((report["complete"], report["totals"]["launches"]), (False, 30))
            self.assertIn("This recording is incomplete", self.markdown())

    def test_launches_without_times_are_counted(self):
        self.collect("start untimed:3 new_kernel:1")
        report = self.report()
        self.assertEqual((report["totals"]["launches"], report["totals"]["kernel_ns"]), (4, 400000))
        self.assertIsNone(by_name(report)["timeless"]["median_ns"])
        self.assert_note(report, "3 launches have no valid times")

    def test_drops_and_unknown_versions_are_reported(self):
        for variable, value, note in (
            ("MOCK_DROPS", "1", "dropped 7 records"),
            ("MOCK_VERSION", "990000", "version 990000"),
        ):
            self.environment[variable] = value
            self.collect("start new_kernel:1")
            report = self.report()
            self.assertFalse(report["complete"])
            self.assert_note(report, note)

    def test_a_kill_with_slow_work_queued_loses_little_and_says_from_when(self):
        self.collect(
            f"start queue_slow:30 nap:1000 queue_slow:70 nap:1000 die:{signal.SIGKILL:d}",
            status=-signal.SIGKILL,
        )
        kernels = trace_reader.records(self.trace, "kernel")
        self.assertGreaterEqual(len(kernels), 30)
        whole = (
            float(re.search(r"until ([\d.]+) s is in", "".join(self.report()["notes"]))[1]) * 1e9
        )
        launched = [c for c in trace_reader.records(self.trace, "call") if c["role"] == 0]
        self.assertGreaterEqual(whole, 1e9)
        self.assertLessEqual(
            {c["correlation"] for c in launched if c["start_ns"] < whole},
            {k["correlation"] for k in kernels},
        )

    def test_another_profiler_gets_one_message(self):
        for steps, kept in (
            ("other_profiler start loop:5", 0),
            ("start loop:5 nap:600 other_profiler loop:5", 15),
            ("start graph:5 nap:600 other_profiler graph:5", 10),
        ):
            with self.subTest(steps):
                self.assertEqual(self.collect(steps).stderr.count("another profiler"), 1)
                report = self.report()
                self.assertEqual((report["complete"], report["totals"]["launches"]), (False, kept))

    def test_launches_that_run_no_kernel_are_no_loss(self):
        self.collect("start graph:3 recapture:5 freeing_graph:2")
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 6))

    def test_keeping_pytorchs_profiler_from_cupti_is_noted(self):
        self.load_optional("libtorch_cpu.so")
        for kind, messages in ((2, 1), (3, 0)):  # torch.profiler, and emit_nvtx
            done = self.collect(f"start mock_torch_profiler:{kind} new_kernel:1 new_kernel:1")
            for text in (done.stderr, "".join(self.report()["notes"])):
                self.assertEqual(text.count("runs torch.profiler"), messages)

    def test_launches_from_a_destructor_are_noted(self):
        self.collect("destructor start new_kernel:1")
        self.assert_note(self.report(), "while the program was exiting")

    def test_an_older_or_newer_cupti_is_used_and_its_version_recorded(self):
        for version in (18, 22, 130900):
            self.environment["MOCK_VERSION"] = str(version)
            self.collect("start new_kernel:1")
            self.assertTrue(self.report()["complete"])
            self.assertIn(f"CUPTI API {version}", self.markdown())

    def test_correlations_may_wrap(self):
        self.environment["MOCK_CORRELATION"] = str(2**32 - 50)
        self.collect("start loop:40")
        report = self.report()
        self.assertEqual((report["complete"], report["coverage"]["stalls"]), (True, 1))
