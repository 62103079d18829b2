"""The main job on an H100 or H200."""

import sys

import expected
import trace_reader
from hardware import WORKLOADS, Hardware, needs_torch
from known_work import planted_line
from support import ROOT, by_name

ZOO = WORKLOADS / "zoo"
TRAIN = [sys.executable, ROOT / "tests/workloads/train.py", "none"]


class Default(Hardware):
    def test_zoo(self):
        report = self.record(ZOO, "long", 20)
        expected.check_zoo_budgets(self, report, 20)
        expected.check_zoo_stalls(self, report)
        expected.check_zoo_access(self, report)

    def test_kernels_in_turn_get_their_causes_and_their_timers_read_true(self):
        self.record("--timeline-only", WORKLOADS / "stages")
        undisturbed = self.output.split()
        report = self.record(WORKLOADS / "stages")
        for reading, alone in zip(self.output.split(), undisturbed, strict=True):
            self.assertAlmostEqual(float(reading) / float(alone), 1, delta=0.1)
        self.assertEqual((report["coverage"]["sampled"], report["coverage"]["stalls"]), (1, 1))
        accesses = {name: kernel["access"] for name, kernel in by_name(report).items()}
        self.assertEqual(
            {name: (access["waste"], access["line"]) for name, access in accesses.items()},
            {
                "direct": ("uncoalesced", planted_line("stages.cu", "direct")),
                "tiled": ("bank_conflicts", planted_line("stages.cu", "tiled")),
                "padded": ("none", None),
            },
        )

    def test_zoo_twice(self):
        report = self.record("--twice", ZOO, "long", 1)
        expected.check_zoo_budgets(self, report, 1)
        self.assertGreater(report["coverage"]["stalls"], 0.9)

    def test_zoo_once(self):
        report = self.record(ZOO, "long", 1)
        expected.check_zoo_budgets(self, report, 1)
        self.assert_note(report, "To get stalls")

    def test_zoo_of_short_kernels(self):
        kernels = by_name(self.record(ZOO, "short", 2000))
        for name in ("dram_triad", "fp32_fma", "latency_chase", "bank_conflict"):
            self.assert_verdict(kernels[name], *expected.ZOO[name])

    def test_kernels_that_wait_for_each_other(self):
        self.assertEqual(self.hazard("wait", 3000)["totals"]["launches"], 9000)

    def test_capture_while_a_sampler_switch_is_due(self):
        self.hazard("capture", 600)

    def test_graph(self):
        report = self.hazard("graph", 1000)
        self.assertEqual(
            (
                report["totals"]["launches"],
                report["coverage"]["sampled"],
                report["coverage"]["stalls"],
            ),
            (1000, 1, 1),
        )

    def test_graphs_that_leave_no_record_of_their_own_are_no_loss(self):
        self.assertEqual(self.hazard("empty_graphs", 1)["totals"]["launches"], 1)

    def test_threads(self):
        self.assertEqual(self.hazard("threads", 64000)["totals"]["launches"], 64000)

    def test_device_reset(self):
        self.assertEqual(self.hazard("reset", 100)["totals"]["launches"], 200)

    def test_single_launches_after_host_work(self):
        kernels = by_name(self.hazard("late", 1))
        self.assert_verdict(kernels["stream_copy"], "bandwidth", "dram")
        self.assert_verdict(kernels["count"], "compute")
        (first,) = trace_reader.records(self.trace, "range")
        self.assertEqual(trace_reader.strings(self.trace)[first["name"]], "first")

    def test_long_kernels_get_no_wrong_verdict(self):
        kernels = by_name(self.hazard("slow", 2))
        self.assert_verdict(kernels["count"], "compute")
        self.assertIn(kernels["lopsided"]["budget"], ("underfilled", "unknown"))

    def test_data_that_changes_a_kernel_and_a_kernel_that_comes_late(self):
        kernels = by_name(self.record(WORKLOADS / "hard", "varied"))
        self.assertEqual(
            [band["budget"] for band in kernels["either"]["bands"]], ["bandwidth", "compute"]
        )
        self.assert_verdict(kernels["latecomer"], "compute")
        self.assertTrue(kernels["latecomer"]["stalls"])

    @needs_torch
    def test_training(self):
        report = self.record(*TRAIN, "train:300")
        expected.check_training(self, report)
        self.assertGreater(report["coverage"]["sites"], 0.98)
        self.assertGreater(report["coverage"]["shapes"], 0.9)
        expected.check_training_steps(self, self.trace, 300)
        self.assertTrue(trace_reader.records(self.trace, "switch"))

    @needs_torch
    def test_pytorch_graph(self):
        alone = self.execute(*TRAIN, "graph:4000").stdout
        report = self.record(*TRAIN, "graph:4000")
        self.assertEqual(self.output.split("result")[1], alone.split("result")[1])
        names = trace_reader.strings(self.trace)
        nodes = {
            c["correlation"]: 0
            for c in trace_reader.records(self.trace, "call")
            if names[c["name"]] == "cuGraphLaunch"
        }
        for kernel in trace_reader.records(self.trace, "kernel"):
            if kernel["correlation"] in nodes:
                nodes[kernel["correlation"]] += 1
        self.assertEqual(
            (report["complete"], len(nodes), len(set(nodes.values()))), (True, 4000, 1)
        )
        expected.check_tensor_kernels_are_not_blamed(self, report)
        self.assertGreater(min(nodes.values()), 100)
        self.assertGreater(min(report["coverage"]["sampled"], report["coverage"]["stalls"]), 0.95)
