"""Each framework's program prints what it does alone, and gets a correct report."""

import importlib.util
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from hardware import Hardware, working_ranks
from support import ROOT

SCRIPT = ROOT / "tests/workloads/frameworks.py"
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
NEEDS = dict.fromkeys(
    ("eager", "compiled", "loader", "ranks", "profiler_first", "profiler_later"), "torch"
)
NEEDS |= {"jax": "jax", "cupy": "cupy", "spawned": "cupy", "triton": "triton", "numba": "numba"}


def command(name: str) -> list:
    return [sys.executable, *(TORCHRUN if name == "ranks" else []), SCRIPT, name]


class Frameworks(Hardware):
    @classmethod
    def setUpClass(cls):
        def alone(name: str) -> subprocess.CompletedProcess:
            return subprocess.run(
                command(name), capture_output=True, text=True, timeout=120, check=False
            )

        names = [name for name, module in NEEDS.items() if importlib.util.find_spec(module)]
        with ThreadPoolExecutor(len(NEEDS)) as pool:
            cls.alone = dict(zip(names, pool.map(alone, names), strict=True))

    def run_program(self, name: str) -> dict:
        if name not in self.alone:
            self.skipTest(f"{NEEDS[name]} is not installed")
        self.assertEqual(self.alone[name].returncode, 0, self.alone[name].stderr)
        report = self.record(*command(name))
        self.assertEqual(self.output, self.alone[name].stdout)
        return report

    def assert_sums(self, report: dict, launches: int) -> dict:
        heaviest = report["kernels"][0]
        self.assertEqual(
            (report["complete"], heaviest["launches"]), (True, launches), report["notes"]
        )
        return heaviest

    def test_one_process(self):
        for name in ("eager", "compiled", "loader", "jax", "cupy", "triton", "numba"):
            with self.subTest(name):
                report = self.run_program(name)
                heaviest = self.assert_sums(report, 200)
                self.assertGreater(report["coverage"]["sites"], 0.98)
                self.assertEqual(report["sites"][heaviest["site"]]["file"], "frameworks.py")
                self.assert_verdict(heaviest, "bandwidth", "dram")
                moved = 3 * (1 << 26) * (8 if name in ("numba", "cupy") else 4)
                self.assertAlmostEqual(heaviest["dram_bytes_per_launch"] / moved, 1, delta=0.05)

    def assert_two_processes(self, name: str) -> None:
        """Where they share a GPU, each one's launches span the other's slices of time."""
        heaviest = self.assert_sums(self.run_program(name), 400)
        self.assertIn(heaviest["budget"], ("bandwidth", "unknown"))

    def test_two_ranks(self):
        self.assert_two_processes("ranks")
        self.assertEqual(working_ranks(self.trace), [0, 1])

    def test_multiprocessing(self):
        self.assert_two_processes("spawned")

    def test_pytorchs_own_profiler(self):
        for name, launches in (("profiler_first", 400), ("profiler_later", 600)):
            with self.subTest(name):
                report = self.run_program(name)
                if report["complete"]:
                    self.assert_sums(report, launches)
                    self.assert_note(report, "runs torch.profiler")
                else:
                    self.assertEqual(self.errors.count("another profiler"), 1, self.errors)
