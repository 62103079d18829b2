"""Public traces of other projects. SAMPLES names their folder, which has an expected.tsv."""

import csv
import json
import os
import unittest
from pathlib import Path

from support import ANALYZE, OPTIONAL, ROOT, Case

FOLDER = Path(os.environ.get("SAMPLES", ROOT.parent / "shared/samples"))


@unittest.skipUnless(FOLDER.is_dir(), f"{OPTIONAL}: there are no public samples; set SAMPLES")
class Samples(Case):
    def sample(self, name: str) -> Path:
        (path,) = FOLDER.glob(f"*/{name}.*")
        return path

    def test_totals(self):
        with (FOLDER / "expected.tsv").open() as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertGreater(len(rows), 15)
        for row in rows:
            with self.subTest(row["file"]):
                report = self.report(FOLDER / row["file"])
                names = ("launches", "kernel_ns", "busy_ns", "span_ns")
                self.assertEqual(
                    [report["totals"][name] for name in names], [int(row[name]) for name in names]
                )
                self.assertEqual(
                    sum(report["program"]["breakdown_ns"].values()), int(row["span_ns"])
                )
                self.assertTrue(report["complete"])
                self.assertLessEqual(
                    {k["budget"] for k in report["kernels"] if k["basis"] != "modelled"},
                    {"unknown", "underfilled", "communication"},
                )
                self.assertNotRegex(self.markdown(FOLDER / row["file"]), r"\b(nan|inf)\b")

    def test_inference_is_host_bound_and_its_occupancy_is_recomputed(self):
        for name, idle in (("tracelens_h100_bert", 0.92), ("tracelens_h100_vit", 0.84)):
            report = self.report(self.sample(name))
            self.assertAlmostEqual(report["program"]["serial_fraction"], idle, delta=0.005)
            self.assertEqual(report["findings"][0]["kind"], "launch_bound")
            self.assertIn("host-bound", self.markdown(self.sample(name)))
            large = [k for k in report["kernels"] if k["shared_bytes"] > 48 * 1024]
            self.assertGreater(min(k["occupancy"]["theoretical"] for k in large), 0)

    def test_kernels_that_overlap_within_a_stream_are_waiting(self):
        kernels = self.report(self.sample("tracelens_b200_eager"))["kernels"]
        self.assertGreater(max(kernel["waiting_ns"] for kernel in kernels), 0)

    def test_nvidias_rules_are_not_applied_to_amd(self):
        kernels = self.report(self.sample("tracelens_vllm_decode_graph"))["kernels"]
        self.assertEqual(
            {(k["budget"], k["occupancy"]["theoretical"], k["serial_fraction"]) for k in kernels},
            {("unknown", None, None)},
        )
        self.assertIn(None, [kernel["grid"] for kernel in kernels])

    def test_the_resnet_pair_gains_by_waiting_less(self):
        pair = [self.sample(f"tb_resnet50_workers{count}") for count in (0, 4)]
        self.assertIn("less waiting for the host", self.execute(ANALYZE, "diff", *pair).stdout)
        diff = json.loads(self.execute(ANALYZE, "diff", "--format=json", *pair).stdout)
        self.assertEqual((diff["time"]["real"], diff["kernel_time"]["real"]), (True, False))

    def test_older_names_of_nccl(self):
        kernels = self.report(self.sample("hta_nccl_data"))["kernels"]
        self.assertEqual(sum(k["launches"] for k in kernels if k["budget"] == "communication"), 21)

    def test_a_very_long_name_is_kept_and_shortened(self):
        kernels = self.report(self.sample("hta_alexnet"))["kernels"]
        self.assertEqual(max(len(kernel["name"]) for kernel in kernels), 5123)
        self.assertLess(max(len(kernel["short_name"]) for kernel in kernels), 120)

    def test_two_ranks_without_device_properties(self):
        report = self.report(self.sample("hta_sampled_rank1"), self.sample("hta_sampled_rank0"))
        self.assertEqual(
            (
                report["totals"]["launches"],
                report["totals"]["span_ns"],
                len(report["balance"]["ranks"]),
            ),
            (2258, 2_454_033_000, 2),
        )
        self.assertEqual({k["occupancy"]["theoretical"] for k in report["kernels"]}, {None})

    def test_two_processes_and_two_windows_of_equal_length(self):
        pair = [self.sample(f"nsysai_mfu_2gpu_{when}") for when in ("before", "after")]
        flash = self.report(pair[0], "--range", "FlashAttnFunc")["kernels"]
        self.assertEqual(
            {(k["short_name"], k["device"]) for k in flash},
            {("flash_fwd_kernel", 0), ("flash_fwd_kernel", 1)},
        )
        diff = json.loads(self.execute(ANALYZE, "diff", "--format=json", *pair).stdout)
        self.assertTrue(diff["per_step"])
        self.assertNotIn("faster", [kernel["status"] for kernel in diff["kernels"]])
