"""What the tests share: the programs under test, and a folder to run them in."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["GPUCOLLECT_TEST_BUILD"])
ANALYZE, COLLECT = BUILD / "bin/gpuanalyze", BUILD / "bin/gpucollect"
PROGRAM = BUILD / "mock_cuda/program"
# How the reason starts for a skip that even CI allows.
OPTIONAL = "optional"
needs_cuda = unittest.skipUnless(COLLECT.exists(), "built without a CUDA toolkit; set CUDA_HOME")
PYTHONS = os.environ.get("TEST_PYTHONS", sys.executable).split()
WITH_TORCH = [path for path in PYTHONS if any(Path(path).parents[1].glob("lib/libtorch_cpu.so"))]
needs_pytorch = unittest.skipUnless(WITH_TORCH, f"{OPTIONAL}: make test-python installs PyTorch")


def sweep(test: Callable) -> Callable:
    """Marks a slow test that repeats one check over many cases. `make sweeps` runs these."""
    test.is_sweep = True
    return test


def by_name(report: dict) -> dict[str, dict]:
    return {kernel["short_name"]: kernel for kernel in reversed(report["kernels"])}


def planted_lines(source: Path) -> dict[str, int]:
    """The numbers of the lines whose comment reads "line: NAME"."""
    lines = enumerate(source.read_text("utf-8").splitlines(), 1)
    return {
        found[1]: number for number, text in lines if (found := re.search(r" line: (\w+)$", text))
    }


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="gpucollect test ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.trace = self.folder / "trace.db"
        self.environment = dict(os.environ)

    def execute(
        self, *words: object, status: int | None = 0, **options
    ) -> subprocess.CompletedProcess:
        done = subprocess.run(
            list(map(str, words)),
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
            **options,
        )
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error|BREACH")
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, trace: Path | None = None, *options: str) -> dict:
        return json.loads(
            self.execute(ANALYZE, "--format", "json", *options, trace or self.trace).stdout
        )

    def markdown(self, trace: Path | None = None, *options: str) -> str:
        return self.execute(ANALYZE, *options, trace or self.trace).stdout

    def assert_verdict(
        self, kernel: dict, budget: str, resource: str | None = None, basis: str = "sampled"
    ) -> None:
        self.assertEqual((kernel["budget"], kernel["basis"]), (budget, basis), kernel)
        if resource:
            self.assertEqual(kernel["resource"], resource, kernel)

    def assert_note(self, report: dict, pattern: str) -> None:
        self.assertRegex("\n".join(report["notes"]), pattern)


@needs_cuda
class Collecting(Case):
    def setUp(self):
        super().setUp()
        self.environment |= {
            "CUDA_HOME": str(BUILD / "mock_cuda"),
            "GPUCOLLECT_CUPTI": str(BUILD / "mock_cuda/lib/libcupti.so.13"),
            "LD_LIBRARY_PATH": str(BUILD / "mock_cuda/lib"),
            "MOCK_BOARD": str(self.folder / "board"),
        }

    def load_optional(self, library: str) -> None:
        """Lets the mock be found under the name of a library that most programs lack."""
        (self.folder / library).symlink_to(BUILD / "mock_cuda/lib/libcuda.so.1")
        self.environment["LD_LIBRARY_PATH"] += f":{self.folder}"

    def collect(self, steps: str, *options: str, status: int = 0) -> subprocess.CompletedProcess:
        return self.execute(COLLECT, *options, PROGRAM, *steps.split(), status=status)

    def start(self, steps: str, *options: str, collector: Path = COLLECT) -> subprocess.Popen:
        words = [collector, *options, PROGRAM, *steps.split()]
        running = subprocess.Popen(
            words,
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.addCleanup(running.__exit__, None, None, None)
        self.addCleanup(running.kill)
        return running
