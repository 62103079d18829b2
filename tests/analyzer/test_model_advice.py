"""Findings about a whole model, and about why its host is late, in its own framework's words."""

from dataclasses import replace

from models import (
    BF16,
    DRAM,
    FP32,
    FP32_PRODUCT,
    FRAMEWORK,
    PRODUCT,
    TF32,
    TF32_PRODUCT,
    Launch,
    model,
)
from support import Case
from trace_builder import US, Trace

MS, STEPS = 1000 * US, 30
FLOPS, SINGLES = 2 * 4096**3, "f32[4096,4096] f32[4096,4096]"
TUNED = Launch("aten::mm", SINGLES.replace("f32", "bf16"), FLOPS / BF16 / 0.7, PRODUCT, 1)
IN_TF32 = Launch("aten::mm", SINGLES, FLOPS / TF32 / 0.7, TF32_PRODUCT, 2)
ADAM = (("torch/optim/adam.py", 600, "_multi_tensor_adam", FRAMEWORK),)
SOFTMAX = "void at::native::cunn_SoftMaxForward<8, c10::BFloat16>(int)"
NAMES = ("PyTorch", "torch", "JAX", "jax", "CuPy", "cupy", "DataLoader", "launch bounds")


def streaming(line: int, kernel: str | None = None) -> Launch:
    launch = Launch("aten::neg", "bf16[100000000]", 4e8 / DRAM / 0.85, line=line)
    return replace(launch, operator=None, inputs="", kernel=kernel) if kernel else launch


class Advice(Case):
    def findings(self, trace: Trace) -> dict[str, dict]:
        self.trace.unlink(missing_ok=True)
        self.whole = self.report(trace.save(self.trace))
        return {finding["kind"]: finding for finding in reversed(self.whole["findings"])}

    def best(self, trace: Trace, kind: str, words: str, line: int | None = None) -> dict:
        self.findings(trace)
        best = self.whole["findings"][0]
        self.assertEqual(best["kind"], kind, best)
        self.assertIn(words, best["text"])
        if line:
            self.assertEqual(self.whole["sites"][best["site"]]["line"], line)
        return best

    def assert_gain(self, finding: dict, before: list[Launch], after_ns: float) -> None:
        gain = sum(launch.ns for launch in before) / after_ns
        self.assertAlmostEqual(finding["predicted_speedup"] / gain, 1, delta=0.05)


class Models(Advice):
    def test_a_tuned_model_has_none_of_these_findings(self):
        fused = (("torch/optim/adam.py", 800, "_fused_adam", FRAMEWORK),)
        step = TUNED, streaming(2), TUNED, replace(streaming(3), inner_frames=fused)
        self.assertLessEqual(set(self.findings(model(*step))), {"compute_roof", "bandwidth_roof"})
        self.assertIn("optimizer", [family["name"] for family in self.whole["families"]])

    def test_products_in_32_bits(self):
        best = self.best(model(IN_TF32), "lower_precision", 'torch.autocast("cuda", torch.bfl', 2)
        self.assertTrue(1.7 < best["predicted_speedup"] < 2 and not best["up_to"], best)
        plain = Launch("aten::mm", SINGLES, FLOPS / FP32 / 0.75, FP32_PRODUCT, 2)
        best = self.best(model(plain), "tensor_cores", "set_float32_matmul_precision", 2)
        self.assertEqual((best["up_to"], len(self.whole["findings"])), (True, 1))
        self.assertTrue(8 < best["predicted_speedup"] < plain.ns / TUNED.ns, best)

    def test_a_gpu_without_bf16_is_told_of_fp16(self):
        volta = {"name": "Tesla V100-SXM2-32GB", "sm_count": 80, "compute_major": 7}
        plain = Launch("aten::mm", SINGLES, 10 * MS, "volta_sgemm_128x128_nn")
        best = self.best(model(plain, device=volta), "lower_precision", "GradScaler")
        self.assertNotRegex(best["text"], "bfloat16|TF32")

    def test_attention_that_is_not_fused(self):
        scores = "bf16[16,16,1024,1024]"
        attention = [
            Launch(
                "aten::bmm", "bf16[256,1024,64] bf16[256,64,1024]", 250 * US, PRODUCT, 5, blocks=999
            ),
            Launch("aten::mul", f"{scores} f64[]", 380 * US, line=6),
            Launch("aten::_softmax", scores, 600 * US, SOFTMAX, 7),
            Launch(
                "aten::bmm",
                "bf16[256,1024,1024] bf16[256,1024,64]",
                220 * US,
                PRODUCT,
                8,
                blocks=999,
            ),
        ]
        as_large = Launch("aten::gelu", "bf16[16,1024,16384]", 380 * US, line=9)
        step = [*attention, as_large, TUNED]
        best = self.best(model(*step), "unfused_attention", "scaled_dot_product_attention", 7)
        self.assert_gain(best, step, as_large.ns + TUNED.ns + 4 * 256 * 1024**2 * 64 / BF16 / 0.35)
        logits = [
            Launch("aten::mm", "bf16[4096,768] bf16[768,50304]", 500 * US, PRODUCT),
            Launch("aten::_softmax", "bf16[4096,50304]", 400 * US, SOFTMAX),
        ]
        self.assertNotIn("unfused_attention", self.findings(model(*logits)))

    def test_a_chain_takes_as_long_as_one_of_its_kernels(self):
        step = [TUNED, streaming(2), streaming(3), streaming(4)]
        best = self.best(model(*step), "fusion", "torch.compile")
        self.assert_gain(best, step, TUNED.ns + step[1].ns)
        best = self.best(model(*step[1:]), "fusion", "torch.compile")
        self.assert_gain(best, step[1:], step[1].ns)
        self.assertNotIn("fusion", self.findings(model(step[1], replace(step[2], backward=1))))

    def test_an_optimizer_that_is_not_fused(self):
        step = [TUNED, *[replace(streaming(4), inner_frames=ADAM, blocks=n) for n in (200, 300)]]
        best = self.best(model(*step), "unfused_optimizer", "fused=True", 4)
        self.assert_gain(best, step, TUNED.ns + 2 * step[1].ns * 7 / 20)
        self.assertNotIn("fusion", self.findings(model(*step)))

    def test_conversions_of_layout(self):
        inputs = "bf16[64,256,56,56] bf16[256,256,3,3] padding=1 stride=1 dilation=1"
        step = [
            Launch("aten::cudnn_convolution", inputs, ns * US, kernel, 3)
            for ns, kernel in (
                (200, "void cudnn::nchwToNhwcKernel<int>()"),
                (330, "sm90_xmma_fprop_bf16_cudnn"),
            )
        ]
        best = self.best(model(*step), "layout_conversions", "torch.channels_last", 3)
        self.assert_gain(best, step, step[1].ns)

    def test_a_size_that_misses_the_tensor_cores(self):
        kernel = "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_256x128_tn_align1>()"
        odd = Launch("aten::mm", "bf16[8191,768] bf16[768,50257]", 4 * MS, kernel, 9)
        best = self.best(model(odd), "unaligned_shapes", "Pad the size 50257 to 50264", 9)
        self.assert_gain(best, [odd], 2 * 8191 * 768 * 50257 / BF16 / 0.7)
        self.assertNotIn("unaligned_shapes", self.findings(model(replace(odd, kernel=PRODUCT))))

    def test_changes_together_gain_what_one_program_with_all_of_them_would(self):
        step = [IN_TF32, *[replace(streaming(4), inner_frames=ADAM)] * 3]
        found, before = self.findings(model(*step)), sum(launch.ns for launch in step)
        saved = sum(
            before - before / found[kind]["predicted_speedup"]
            for kind in ("lower_precision", "unfused_optimizer")
        )
        self.assertEqual(self.whole["together"]["findings"], [0, 1])
        self.assertAlmostEqual(
            self.whole["together"]["predicted_speedup"], before / (before - saved), delta=0.02
        )
        self.assertRegex(self.markdown(), r"Changes 1 and 2 together: \*\*about 2\.\d\d×\*\*")
        self.findings(model(IN_TF32))
        self.assertIsNone(self.whole["together"])

    def test_each_program_is_told_only_of_its_own_framework(self):
        xla = [replace(IN_TF32, operator=None, inputs=""), streaming(3, "loop_add_fusion_2")]
        cupy = [streaming(n, f"cupy_{name}__float64_float64") for n, name in enumerate("ab", 1)]
        own = [xla[0], streaming(3, "relax")]
        for step, framework, names, words in (
            (xla, "jax", {"JAX"}, "jnp.bfloat16"),
            (cupy, "cupy", {"CuPy", "cupy"}, "(?s)(?=.*@cupy.fuse).*cupy.float32"),
            (own, None, set(), ""),
        ):
            with self.subTest(framework):
                advice = " ".join(
                    finding["text"] for finding in self.findings(model(*step)).values()
                )
                self.assertEqual(self.whole["run"]["framework"], framework)
                self.assertRegex(f" {advice}", words or " ")
                self.assertEqual({name for name in NAMES if name in advice}, names)


class Hosts(Advice):
    def loop(self, host_work, kernel: str = "k") -> Trace:
        """`host_work` adds what the host does before each launch of 4 ms, and returns its end."""
        trace, at = Trace(), 0
        config = trace.kernel(kernel)
        for _ in range(STEPS):
            at = host_work(trace, at)
            call = trace.call("cuLaunchKernel", at, 5 * US)
            end = trace.launch(config, at + 8 * US, 4 * MS, call)
            trace.call("cuCtxSynchronize", at + 6 * US, end - at - 6 * US)
            at = end
        return trace

    def test_the_hosts_stack_says_what_kind_of_work_starves_the_gpu(self):
        loader = "torch/utils/data/dataloader.py"
        for file, function, kind, words in (
            ("torch/utils/data/_utils/fetch.py", "fetch", "host_bound", "Give it num_workers"),
            (loader, "_MultiProcessingDataLoaderIter._get_data", "host_bound", "Raise num_workers"),
            (loader, "DataLoader._get_iterator", "host_bound", "persistent_workers=True"),
            ("jax/_src/compiler.py", "backend_compile", "recompiling", "few fixed shapes"),
        ):

            def work(trace: Trace, at: int, frame: tuple = (file, 5, function, FRAMEWORK)) -> int:
                inside = trace.site(("train.py", 7, "main"), frame)
                trace.record("host_sample", at + MS, at + 23 * MS, thread=1, site=inside)
                other = trace.site(("train.py", 9, "main"))
                trace.record("host_sample", at + 25 * MS, at + 27 * MS, thread=1, site=other)
                return at + 28 * MS

            with self.subTest(words):
                best = self.best(self.loop(work), kind, words, 7)
                self.assertAlmostEqual(best["predicted_speedup"], 32 / 8, delta=0.05)
                kinds = [finding["kind"] for finding in self.whole["findings"]]
                self.assertEqual(kinds.count("host_bound"), kind == "host_bound")

    def test_a_graph_that_is_captured_in_each_step(self):
        def capture(trace: Trace, at: int) -> int:
            trace.call("cuStreamBeginCapture", at + US, 5 * US)
            for node in range(1, 100):
                trace.call("cuLaunchKernel", at + 20 * US * node, 4 * US)
            trace.call("cuStreamEndCapture", at + 2 * MS, 5 * US)
            trace.call("cuGraphInstantiate", at + 2100 * US, 5900 * US)
            return at + 8 * MS

        best = self.best(self.loop(capture), "graph_recapture", "1 capture a step")
        self.assertAlmostEqual(best["predicted_speedup"], 3, delta=0.05)

    def test_a_thread_that_sleeps_until_it_can_read_a_result_is_in_a_sync(self):
        trace, at = Trace(), 0
        kernel = trace.kernel("loop_add_fusion")
        for _ in range(STEPS):
            end = trace.launch(
                kernel, at + 8 * US, 20 * MS, trace.call("cuGraphLaunch", at, 5 * US)
            )
            read = trace.call("cuMemcpyDtoHAsync", end + 400 * US, 30 * US, thread=2)
            trace.record(
                "copy", end + 440 * US, end + 441 * US, correlation=read, bytes=4, direction=2
            )
            at = end + 10 * MS
        best = self.best(trace, "sync_in_loop", "block_until_ready")
        self.assertAlmostEqual(best["predicted_speedup"], 1.5, delta=0.03)
