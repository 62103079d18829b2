"""Crashes, odd endings, jobs and windows on an H100 or H200."""

import re
import resource
import shutil
import signal
import subprocess
import unittest

import expected
import soak
import trace_reader
from hardware import WORKLOADS, Hardware, working_ranks
from support import BUILD, COLLECT, by_name

LIFETIMES, HAZARDS = WORKLOADS / "lifetimes", WORKLOADS / "hazards"
STATUS = 7
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
needs_mpi = unittest.skipUnless(shutil.which("mpirun"), "mpirun is not installed")


class Endings(Hardware):
    def setUp(self):
        super().setUp()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def test_forked_workers(self):
        report = self.record(LIFETIMES, "forks", status=STATUS)
        self.assertEqual(self.output, self.execute(LIFETIMES, "forks", status=STATUS).stdout)
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 800))

    def test_the_status_survives_an_untidy_exit(self):
        for name in ("racing", "destructor", "reset", "handler") * 2:
            with self.subTest(name):
                report = self.record(LIFETIMES, name, status=STATUS)
                self.assertGreater(report["totals"]["launches"], 100)

    def test_a_sudden_end_loses_at_most_a_second(self):
        for name, status in (
            ("_exit", STATUS),
            ("abort", -signal.SIGABRT),
            ("segv", -signal.SIGSEGV),
            ("term", -signal.SIGTERM),
            ("kill", -signal.SIGKILL),
            ("assert", STATUS),
        ):
            with self.subTest(name):
                report = self.record(LIFETIMES, name, status=status)
                kept = len(trace_reader.records(self.trace, "kernel"))
                self.assertGreaterEqual(kept, int(self.output.split()[0]) - 20)
                self.assertFalse(report["complete"])
                self.assert_note(
                    report, r"until [\d.]+ s is in the trace|no valid times|left no record"
                )

    def test_sampler_switches_and_kills_at_random(self):
        counts = soak.soak(soak.medley(BUILD), 6)
        self.assertEqual(counts["faults"], 0)
        self.assertGreater(counts["of those, with a sampler switch"], 0)


class Jobs(Hardware):
    def test_check(self):
        self.assertNotIn("NO", self.execute(COLLECT, "--check").stdout)

    def test_a_worker_that_outlives_its_parent(self):
        script = """export WORLD_SIZE=4
            for rank in 0 1 2; do RANK=$rank "$0" graph & done; wait
            (sleep 0.5; RANK=3 "$0" graph) &"""
        self.assert_four_ranks(self.record("sh", "-c", script, HAZARDS), self.trace)

    def test_a_process_without_our_environment_is_named(self):
        paths = f"LD_LIBRARY_PATH={self.environment.get('LD_LIBRARY_PATH', '')}"
        report = self.record("env", "-i", paths, HAZARDS, "late")
        self.assertFalse(report["complete"])
        self.assert_note(report, "hazards .* without our environment variables")

    def assert_four_ranks(self, report, *traces):
        self.assertEqual(
            (report["complete"], report["totals"]["launches"]), (True, 4000), report["notes"]
        )
        self.assertEqual(working_ranks(*traces), [0, 1, 2, 3])

    @needs_mpi
    def test_around_mpirun(self):
        self.assert_four_ranks(self.record(*MPIRUN, HAZARDS, "graph"), self.trace)

    @needs_mpi
    def test_under_mpirun_on_one_gpu(self):
        self.execute(*MPIRUN, COLLECT, HAZARDS, "graph")
        traces = [self.folder / f"trace.{rank}.db" for rank in range(4)]
        self.assert_four_ranks(self.report(*traces), *traces)

    def test_thirty_million_nodes_in_flat_memory(self):
        report = self.record(HAZARDS, "nodes")
        self.assertEqual(
            (report["complete"], report["totals"]["launches"]), (True, 30_000_000), report["notes"]
        )
        print(self.output, end="")
        for early, late in re.findall(r"(\d+) MB, then (\d+) MB", self.output):
            self.assertLess(int(late), int(early) + 64)
        self.assertEqual(self.output.count("MB, then"), 2)


class Verdicts(Hardware):
    def test_a_neighbours_traffic_is_not_credited(self):
        with subprocess.Popen([HAZARDS, "neighbour"], stdout=subprocess.PIPE) as neighbour:
            self.addCleanup(neighbour.kill)
            try:
                neighbour.stdout.readline()
                reports = [
                    self.hazard("slow", 2),
                    self.hazard("reset", 100),
                    self.hazard("graph", 1000),
                ]
            finally:
                neighbour.kill()
        for report in reports:
            for kernel in report["kernels"]:
                self.assertNotIn(kernel["budget"], ("bandwidth", "latency"), kernel)
                self.assertLess(kernel["throughput"]["dram"] or 0, 0.05, kernel)

    def test_page_faults_are_named(self):
        report = self.hazard("paging", 0)
        self.assert_verdict(by_name(report)["stream_copy"], "latency", "page_faults")
        self.assertIn("page_faults", [finding["kind"] for finding in report["findings"]])

    def test_a_green_context_is_not_called_underfilled(self):
        report = self.record(WORKLOADS / "green")
        (kernel,) = report["kernels"]
        self.assertEqual(
            (kernel["launches"], kernel["budget"], kernel["serial_fraction"]),
            (100, "unknown", None),
        )
        self.assert_note(report, "green context")


class Windows(Hardware):
    def test_profiler_calls(self):
        report = self.hazard("profiled", 900, "--profiler-calls")
        self.assertEqual((report["totals"]["launches"], report["traced"]["windows"]), (300, 3))
        self.assert_verdict(by_name(report)["count"], "compute")

    def test_a_graph_that_is_launched_again_corrupts_no_times(self):
        report = self.record("--profiler-calls", HAZARDS, "profiled_graph")
        expected.check_profiled_graph(self, report)
        self.assertTrue(report["complete"], report["notes"])

    def test_delay_and_duration(self):
        report = self.hazard("steady", 10000, "--delay", "1", "--duration", "1.5")
        self.assertLess(report["traced"]["ns"], 2e9)
        self.assertIsNone(report["run"]["exit_status"])
        self.assertLess(report["program"]["serial_fraction"], 0.1)
        self.assert_verdict(by_name(report)["count"], "compute")
        self.assertTrue(by_name(report)["count"]["stalls"])

    def test_light(self):
        report = self.hazard("steady", 10000, "--light")
        self.assertAlmostEqual(report["totals"]["launches"], 10000, delta=10)
        self.assertLess(report["traced"]["launches"], 8000)
        self.assert_verdict(by_name(report)["count"], "compute")
        self.assertTrue(by_name(report)["count"]["stalls"])
