"""What the tests of the importers share. The totals are those of the made-up traces."""

import json

from foreign import (
    KERNEL,
)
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
