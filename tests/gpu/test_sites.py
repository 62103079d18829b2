"""Lines and operators on real programs. In the planted ones, a known line must come first."""

import sys

from hardware import WORKLOADS, Hardware, needs_torch
from support import ROOT, planted_lines

SOURCES = ROOT / "tests/workloads"
PLANTED = planted_lines(SOURCES / "planted_lines.py")


def line_of(report: dict, item: dict) -> int:
    return report["sites"][item["site"]]["own"]["line"]


class Native(Hardware):
    def test_each_launch_and_copy_has_its_own_line(self):
        report, lines = (
            self.record(WORKLOADS / "host_lines"),
            planted_lines(SOURCES / "host_lines.cu"),
        )
        self.assertEqual(self.output, "0, cudaSuccess\n")
        self.assertGreater(report["coverage"]["sites"], 0.98)
        found = {site["line"]: site for site in report["sites"] if site["file"] == "host_lines.cu"}
        for name in ("large", "small", "twin", "clear"):
            self.assertEqual(
                [frame["function"] for frame in found[lines[name]]["stack"]], ["step", "main"]
            )
            self.assertAlmostEqual(found[lines[name]]["launches"], 200, delta=5)
        for name in ("captured", "captured_next"):
            self.assertAlmostEqual(found[lines[name]]["launches"], 200, delta=5)
        self.assertEqual(line_of(report, report["findings"][0]), lines["copy"])
        product = report["operators"][0]
        self.assertEqual(
            (line_of(report, product), product["shapes"], product["types"]),
            (lines["product"], [[1024, 2048], [2048, 512]], ["f32", "f32"]),
        )


@needs_torch
class Planted(Hardware):
    def planted(self, name: str) -> dict:
        report = self.record(sys.executable, SOURCES / "planted_lines.py", name)
        self.assertGreater(report["coverage"]["sites"], 0.98)
        self.assertGreater(report["coverage"]["shapes"], 0.9)
        return report

    def test_a_slow_product_and_its_backward_pass(self):
        report = self.planted("product")
        self.assertEqual(report["sites"][0]["line"], PLANTED["product"])
        self.assertEqual(line_of(report, report["findings"][0]), PLANTED["product"])
        self.assertEqual(
            [
                (line_of(report, use), use["name"], use["shapes"], use["backward"])
                for use in report["operators"][:2]
            ],
            [(PLANTED["product"], "aten::mm", [[4096, 4096]] * 2, back) for back in (True, False)],
        )

    def test_the_first_finding_names_the_planted_line(self):
        for name, kind, lines in (
            ("sync", "sync_in_loop", ["sync"]),
            ("dataset", "host_bound", ["dataset"]),
            ("loader", "host_bound", ["loader"]),
            ("pageable", "pageable_copies", ["pageable"]),
            ("allocation", "allocation_in_loop", ["allocation", "free"]),
        ):
            with self.subTest(name):
                report = self.planted(name)
                best = report["findings"][0]
                self.assertEqual(best["kind"], kind)
                self.assertCountEqual(
                    [report["sites"][at]["own"]["line"] for at in best["sites"][: len(lines)]],
                    [PLANTED[line] for line in lines],
                )

    def test_a_graph_and_a_compiled_model(self):
        for job in ("graph:300", "compiled:20"):
            with self.subTest(job):
                report = self.record(
                    "--timeline-only", sys.executable, SOURCES / "train.py", "none", job
                )
                self.assertGreater(report["coverage"]["sites"], 0.98)
                self.assertGreater(report["coverage"]["shapes"], 0.9)
                self.assertEqual(report["sites"][0]["file"], "train.py")
                if job.startswith("graph"):
                    self.assertIn("forward", report["sites"][0]["function"])
