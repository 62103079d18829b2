"""What the hardware tests share. Set KEEP_TRACES to a folder to keep their small traces."""

import importlib.util
import os
import shutil
import unittest
from pathlib import Path

import trace_reader
from support import BUILD, COLLECT, Case

WORKLOADS = BUILD / "workloads"
needs_torch = unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")


def working_ranks(*traces: Path) -> list[int]:
    """torchrun itself may start CUDA too, but gives it no work."""
    sql = "SELECT rank FROM processes WHERE id IN (SELECT process FROM streams)"
    return sorted(row["rank"] for trace in traces for row in trace_reader.query(trace, sql))


class Hardware(Case):
    def record(self, *words: object, status: int = 0) -> dict:
        done = self.execute(COLLECT, *words, status=status)
        self.output, self.errors = done.stdout, done.stderr
        if "KEEP_TRACES" in os.environ and self.trace.stat().st_size < 1 << 22:
            name = f"{self._testMethodName}-{Path(str(words[-1])).name}.db"
            shutil.copyfile(self.trace, Path(os.environ["KEEP_TRACES"], name))
        return self.report()

    def hazard(self, name: str, result: int, *options: str) -> dict:
        report = self.record(*options, WORKLOADS / "hazards", name)
        self.assertEqual(self.output, f"{name}: {result}, cudaSuccess\n")
        self.assertTrue(report["complete"], report["notes"])
        return report
