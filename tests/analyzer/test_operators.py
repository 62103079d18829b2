"""The work of operators, their roofs and totals, and the verdicts that follow from their shapes."""

import json
import subprocess
from pathlib import Path

from foreign import DEVICE, event, pytorch_trace
from models import BF16, DRAM, FP32, FP32_PRODUCT, H100, PRODUCT, TF32, TF32_PRODUCT, Launch, model
from rendering import table_after
from support import ROOT, WITH_TORCH, Case, needs_pytorch
from trace_builder import US, Trace

SQUARES, SQUARE_FLOPS = "bf16[4096,4096] bf16[4096,4096]", 2 * 4096**3
IMAGE = "f32[2,3,32,32] f32[8,3,3,3]"
QKV = "bf16[2,128,4,64] " * 3
SCORES = 2 * 4 * 128 * 128
# Each operator's inputs, with the operations and the bytes of one call, worked out by hand.
WORK = [
    ("mm", "bf16[8,16] bf16[16,32]", 8192, 2 * (128 + 512 + 256)),
    ("mm", "f32[8,16] f32[16,32] f32[8,32]", 8192, 4 * (128 + 512 + 256)),
    ("addmm", "f32[32] f32[8,16] f32[16,32]", 8192, 4 * (32 + 128 + 512 + 256)),
    ("bmm", "f16[3,8,16] f16[3,16,32]", 3 * 8192, 6 * (128 + 512 + 256)),
    ("_scaled_mm", "f8e4m3fn[8,16] f8e4m3fn[16,32] f32[] f32[]", 8192, 128 + 512 + 2 * 256),
    (
        "cudnn_convolution",
        f"{IMAGE} padding=1,1 stride=2,2 dilation=1,1",
        2 * 4096 * 27,
        4 * (6144 + 216 + 4096),
    ),
    ("cudnn_convolution", IMAGE, None, None),
    (
        "convolution_backward",
        f"f32[2,8,16,16] {IMAGE} transposed=0 output_mask=0,1,0",
        2 * 4096 * 27,
        4 * (6144 + 216 + 4096),
    ),
    ("_flash_attention_forward", f"{QKV}is_causal=0", 4 * SCORES * 64, 8 * 65536),
    ("_flash_attention_forward", f"{QKV}is_causal=1", 2 * SCORES * 64 * 129 // 128, 8 * 65536),
    ("_flash_attention_forward", QKV.strip(), None, 8 * 65536),
    ("_flash_attention_backward", f"{QKV * 2}is_causal=0", 10 * SCORES * 64, 16 * 65536),
    ("native_layer_norm", "f32[10,100] f32[100] f32[100]", 7000, 8000),
    ("_softmax_backward_data", "bf16[10,100] bf16[10,100]", 4000, 6000),
    ("gelu", "bf16[1000]", 5000, 4000),
    ("add_", "bf16[10,100] f32[100]", 1000, 2000 + 400 + 4000),
    ("mul", "bf16[10,1] bf16[100]", 1000, 20 + 200 + 2000),
    ("mul", "bf16[1000] f64[]", 1000, 4008),
    ("gt", "f32[1000] f32[1000]", 1000, 9000),
    ("fill_", "f32[1000]", 0, 4000),
    ("_foreach_addcdiv_", "f32[1000] f32[1000] f32[1000]", 3000, 16000),
    ("sum", "f32[10,100]", 1000, 4000),
    ("max_pool2d_with_indices", "f32[1,1,8,8] kernel_size=2 padding=0 dilation=1", 64, 256 + 192),
    ("copy_", "bf16[1000] f32[1000]", 0, 6000),
    ("cat", "f32[10,3] f32[10,7]", 0, 800),
    ("cat", "other[10,3] other[10,7]", 0, None),
    ("index_select", "f32[50000,100] s64[10] dim=0", 0, 8080),
    ("never_heard_of", "f32[10]", None, None),
]


class Operators(Case):
    def read(self, trace: Trace) -> dict:
        self.trace.unlink(missing_ok=True)
        return self.report(trace.save(self.trace))

    def by_line(self, *launches: Launch) -> dict:
        report = self.read(model(*launches))
        return {report["sites"][use["site"]]["line"]: use for use in report["operators"]}


class Work(Operators):
    def test_each_operator_has_its_operations_and_least_bytes(self):
        found = self.by_line(
            *(Launch(f"aten::{row[0]}", row[1], line=line) for line, row in enumerate(WORK, 1))
        )
        for line, (name, inputs, *work) in enumerate(WORK, 1):
            with self.subTest(name, inputs=inputs):
                self.assertEqual([found[line]["flops"], found[line]["bytes"]], work)

    @needs_pytorch
    def test_operations_are_those_that_pytorch_counts(self):
        for python in WITH_TORCH:
            script = ROOT / "tests/workloads/counted_flops.py"
            rows = json.loads(subprocess.check_output([python, script]))
            found = self.by_line(*(Launch(*row[:2], line=line) for line, row in enumerate(rows, 1)))
            self.assertGreater(len(rows), 200)
            for line, (name, inputs, flops) in enumerate(rows, 1):
                self.assertEqual(found[line]["flops"], flops, (python, name, inputs))

    def test_inputs_of_any_other_form_give_no_figures(self):
        names = {row[0] for row in WORK}
        texts = ["[", "f32[", "f32[]", "x[0] y[0,0] z[0,0,0,0] dim=9 stride=0", "f32[1] " * 40]
        texts += [f"f32[{'9' * 30},{'9' * 30}] " * 4, "f32[1,1,1,1,1,1,1,1,1,1]", "c64[4,4] " * 2]
        report = self.read(model(*(Launch(f"aten::{n}", text) for n in names for text in texts)))
        self.assertEqual(len(report["operators"]), len(names) * len(texts))
        self.assertNotRegex(self.markdown(), r"\b(nan|inf)\b")
        complex_work = {use["flops"] for use in report["operators"] if "c64" in use["types"]}
        self.assertEqual(complex_work, {None})

    def test_calls_are_counted_whatever_their_kernels(self):
        convolution = "aten::cudnn_convolution", f"{IMAGE} padding=1 stride=1 dilation=1"
        to_nhwc = "void cudnn::engines_precompiled::nchwToNhwcKernel<float>(int)"
        found = self.by_line(
            Launch("aten::mm", SQUARES, kernel=PRODUCT, line=1),
            Launch("aten::mm", SQUARES, 10 * US, "void cublasLt::splitKreduce_kernel<2>()", 1),
            Launch("aten::mm", SQUARES, kernel=PRODUCT, line=1, blocks=264),
            *[Launch(*convolution, kernel=to_nhwc, line=2)] * 2,
            Launch(*convolution, kernel="sm90_xmma_fprop_tf32f32_cudnn", line=2),
            *[Launch("aten::_foreach_mul_", "f32[9000000]", line=3, blocks=320)] * 3,
            Launch("aten::_foreach_mul_", "f32[9000000]", US, line=3, blocks=17),
            *[Launch("aten::neg", "f32[1000000000]", line=4)] * 2,
        )
        steps = self.report()["phases"][0]["steps"]
        self.assertEqual([found[line]["calls"] / steps for line in (1, 2, 3, 4)], [2, 1, 1, 1])


class Roofs(Operators):
    def test_the_roof_is_that_of_the_pipe_in_use_or_of_dram(self):
        singles = SQUARES.replace("bf16", "f32")
        found = self.by_line(
            Launch("aten::mm", SQUARES, SQUARE_FLOPS / BF16 / 0.8, PRODUCT, 1),
            Launch("aten::mm", singles, SQUARE_FLOPS / TF32 / 0.8, TF32_PRODUCT, 2),
            Launch("aten::mm", singles, SQUARE_FLOPS / FP32 / 0.8, FP32_PRODUCT, 3),
            Launch(
                "aten::mm", "bf16[1,8192] bf16[8192,8192]", 2 * 8192**2 / DRAM / 0.8, PRODUCT, 4
            ),
        )
        roofs = [found[line]["roof"] for line in (1, 2, 3, 4)]
        self.assertEqual(roofs, ["tensor_fp16", "tensor_tf32", "fp32", "dram"])
        for use in found.values():
            self.assertAlmostEqual(use["share_of_roof"], 0.8, delta=0.001)

    def test_a_gpu_that_is_not_in_the_table_or_is_partitioned_has_no_roof(self):
        for device in ({"name": "NVIDIA Z1", "sm_count": 132}, H100 | {"sm_count": 16}):
            report = self.read(model(Launch("aten::mm", SQUARES, kernel=PRODUCT), device=device))
            (use,), (phase,) = report["operators"], report["phases"]
            self.assertEqual((use["flops"], use["roof"]), (SQUARE_FLOPS, None))
            self.assertEqual(
                (phase["flops_per_step"], phase["flop_utilisation"]), (SQUARE_FLOPS, None)
            )

    def test_a_kernel_near_a_roof_has_a_modelled_verdict_and_no_other_has(self):
        def adding(share: float, blocks: int) -> Launch:
            return Launch(
                "aten::neg", f"f32[{blocks}0000]", 8e4 * blocks / DRAM / share, blocks=blocks
            )

        report = self.read(
            model(
                Launch("aten::mm", SQUARES, SQUARE_FLOPS / BF16 / 0.7, PRODUCT, blocks=80),
                Launch("aten::gelu", "bf16[100000000]", 4e8 / DRAM / 0.7, blocks=9004),
                *(adding(*row) for row in ((0.8, 9001), (0.5, 9002), (1.5, 9003))),
            )
        )
        kernels = {kernel["grid"][0]: kernel for kernel in report["kernels"]}
        self.assert_verdict(kernels[80], "compute", "tensor", "modelled")
        self.assert_verdict(kernels[9001], "bandwidth", "dram", "modelled")
        self.assertEqual(
            [kernels[blocks]["budget"] for blocks in (9002, 9003, 9004)], ["unknown"] * 3
        )
        judged = (kernels[80]["total_ns"] + kernels[9001]["total_ns"]) / report["totals"][
            "kernel_ns"
        ]
        self.assertAlmostEqual(report["coverage"]["modelled"], judged, places=4)
        self.assertEqual(report["coverage"]["sampled"], 0)
        self.assertIn("bandwidth: DRAM at 80% (modelled)", self.markdown())

    def test_counters_come_first_and_give_the_bytes_moved(self):
        needed, shares = 8e8, {"issue": 0.9, "dram": 0.7, "dram_read_bytes": 3000}
        launch = Launch("aten::neg", "f32[100000000]", needed / 2400, shares=shares)
        trace = model(launch)
        trace.sample(0, trace.work[-1][1], 20 * US)
        report = self.read(trace)
        self.assert_verdict(report["kernels"][0], "compute", "issue")
        self.assertAlmostEqual(report["operators"][0]["moved_bytes"] / needed, 1.25, delta=0.01)
        self.assertAlmostEqual(report["families"][0]["moved_over_needed"], 1.25, delta=0.01)

    def test_an_import_takes_its_peaks_from_the_table_and_its_settings_from_the_trace(self):
        arguments = {
            "Input Dims": [[64, 256, 56, 56], [256, 256, 3, 3], [], [], []],
            "Input type": ["c10::BFloat16"] * 2 + ["ScalarList"] * 3,
            "Concrete Inputs": ["", "", "[1, 1]", "[2, 2]", "[1, 1]"],
        }
        listed = {"Input Dims": [[[10, 3]] * 500], "Input type": ["TensorList"]}
        events = []
        for at, name, inputs, kernel in (
            (1, "aten::cudnn_convolution", arguments, "sm90_xmma_fprop_bf16bf16_cudnn"),
            (200, "aten::cat", listed, "void at::native::CatArrayBatchedCopy<OpaqueType<2u>>(int)"),
        ):
            events += [
                event("cpu_op", name, at, 20, **inputs),
                event("cuda_runtime", "cudaLaunchKernel", at + 5, 5, correlation=at),
                event("kernel", kernel, at + 10, 80, device=0, stream=7, correlation=at),
            ]
        device = DEVICE | {"name": H100["name"], "numSms": 132}
        document = pytorch_trace(0) | {"traceEvents": events, "deviceProperties": [device]}
        Path(self.trace).write_text(json.dumps(document))
        report, flops = self.report(), 2 * 64 * 256 * 28 * 28 * 256 * 9
        uses = {use["name"]: use for use in report["operators"]}
        self.assertEqual(uses["aten::cudnn_convolution"]["flops"], flops)
        self.assertEqual(
            (uses["aten::cat"]["shapes"], uses["aten::cat"]["bytes"]), ([[15000]], 60000)
        )
        judged = next(kernel for kernel in report["kernels"] if "fprop" in kernel["name"])
        self.assert_verdict(judged, "compute", "tensor", "modelled")
        self.assertAlmostEqual(judged["share_of_peak"], flops / BF16 / 80_000, places=3)


class Totals(Operators):
    STEP = (
        Launch("aten::mm", SQUARES, SQUARE_FLOPS / BF16 / 0.6, PRODUCT),
        Launch("aten::gelu", "bf16[4096,4096]", SQUARE_FLOPS / BF16 / 1.2),
    )

    def test_time_by_family_and_the_arithmetic_of_a_step(self):
        report = self.read(model(*self.STEP))
        self.assertEqual(
            [f["name"] for f in report["families"]], ["matrix_products", "elementwise"]
        )
        (phase,) = report["phases"]
        self.assertEqual(sum(f["kernel_ns"] for f in report["families"]), phase["kernel_ns"])
        self.assertAlmostEqual(phase["flops_per_step"] / SQUARE_FLOPS, 1, places=6)
        self.assertAlmostEqual(phase["flop_utilisation"], 0.4, delta=0.005)
        page = self.markdown()
        self.assertIn("multiplies matrices for 137 GFLOP, which is **40%**", page)
        self.assertEqual(
            table_after("By family", page)[0],
            {"Family": "Matrix products", "Kernel time": "67%", "Share of roof": "60%"},
        )

    def test_a_step_has_no_total_if_some_products_may_be_missing_from_it(self):
        for more in (
            Launch("aten::mm", "", kernel=PRODUCT, blocks=99),
            Launch(None, "", kernel="mine"),
        ):
            (phase,) = self.read(model(*self.STEP, more))["phases"]
            self.assertEqual((phase["flops_per_step"], phase["flop_utilisation"]), (None, None))
            self.assertNotIn("FLOP utilisation", self.markdown())
