"""Replays and source lines on an H100 or H200."""

import sys

import expected
from hardware import WORKLOADS, Hardware, needs_torch
from known_work import planted_line
from support import ROOT, by_name


class Deep(Hardware):
    def test_zoo_deep(self):
        expected.check_zoo_deep(self, self.record("--deep", WORKLOADS / "zoo", "long", 20))

    def test_planted_faults(self):
        expected.check_planted(self, self.record("--deep", WORKLOADS / "planted"))

    def test_a_named_first_launch(self):
        kernels = by_name(
            self.hazard("late", 1, "--deep", "--deep-first", "--kernel", r"\bcount\b")
        )
        self.assert_verdict(kernels["count"], "compute", basis="exact")
        self.assertIsNone(kernels["stream_copy"]["replay"])

    def test_what_replay_would_hang_or_undo_is_left_alone(self):
        for name, result, kernel, why in (
            ("wait", 3000, "meet", "did not finish alone"),
            ("handshake", 20, "meet", "did not finish alone"),
            ("writes", 20, "count", "other threads write"),
            ("graph", 1000, "count", "graph was not replayed"),
        ):
            with self.subTest(name):
                report = self.hazard(name, result, "--deep")
                self.assertFalse(
                    [k for k in report["kernels"] if k["name"] == kernel and k["replay"]]
                )
                self.assert_note(report, why)

    def test_results_survive_a_replay(self):
        for name, result in (("managed", 20), ("threads", 64000), ("reset", 100)):
            with self.subTest(name):
                self.assertEqual(self.hazard(name, result, "--deep")["coverage"]["exact"], 1)

    @needs_torch
    def test_triton_lines(self):
        report = self.record(
            "--deep", "--kernel", "gather", sys.executable, ROOT / "tests/workloads/jit.py"
        )
        gather = by_name(report)["gather"]
        first = gather["lines"][0]
        self.assertEqual(
            (first["file"], first["line"]), ("jit.py", planted_line("jit.py", "gather"))
        )
        self.assertEqual((gather["basis"], self.output), ("exact", "jit: 2.0\n"))
