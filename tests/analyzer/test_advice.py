"""Findings on made-up programs. Each gain is checked against playing the changed program."""

from collections.abc import Callable

from programs import Program
from support import Case
from trace_builder import US, Trace

MS, STEPS = 1000 * US, 60
COALESCED = {"memory_instructions": 8, "l1_wavefronts": 32, "l1_writebacks": 32}
AT_DRAM_ROOF = {"dram": 0.88, "issue": 0.1, "lanes": 0.1} | COALESCED


def played(
    step: Callable[[Program, int], None], name: str = "k", steps: int = STEPS, **shape: int
) -> Program:
    program = Program()
    kernel = program.trace.kernel(name, **shape)
    for _ in range(steps):
        step(program, kernel)
    program.finish(4 * MS)
    return program


class Advice(Case):
    def findings(self, trace: Trace) -> list[dict]:
        self.trace.unlink(missing_ok=True)
        self.whole = self.report(trace.save(self.trace))
        self.text = self.markdown()
        return self.whole["findings"]


class Habits(Advice):
    def check(self, kind: str, step: Callable[[Program, int, bool], None]) -> None:
        before, after = (
            played(lambda p, k, fixed=fixed: step(p, k, fixed)) for fixed in (False, True)
        )
        best = self.findings(before.trace)[0]
        self.assertEqual(
            (best["kind"], best["window"], best["up_to"]), (kind, "steady_state", False)
        )
        self.assertAlmostEqual(best["predicted_speedup"] * after.now / before.now, 1, delta=0.05)
        self.assertNotIn(kind, [finding["kind"] for finding in self.findings(after.trace)])

    def test_a_long_run_is_played_in_part_only_if_the_part_is_like_the_whole(self):
        gains = []
        for late_work in (0, 3000 * MS):
            program = Program()
            kernel = program.trace.kernel("k")
            for step in range(300_000):
                program.launch(kernel, 2 * US)
                program.work(late_work * (step == 290_000))
            findings = self.findings(program.finish())
            gains.append({finding["kind"]: finding["predicted_speedup"] for finding in findings})
        short = self.findings(played(lambda p, k: p.launch(k, 2 * US), steps=5000).trace)[0]
        self.assertAlmostEqual(gains[0]["launch_bound"] / short["predicted_speedup"], 1, delta=0.01)
        self.assertEqual((list(gains[0]), gains[1]["host_bound"] > 2), (["launch_bound"], True))

    def test_a_sync_gains_only_what_the_slower_side_allows(self):
        for host in (600 * US, 1200 * US):

            def step(program, kernel, fixed, host=host):
                program.work(host)
                program.launch(kernel, MS, **AT_DRAM_ROOF)
                if not fixed:
                    program.copy(4, 1, pinned=False, back=True)

            self.check("sync_in_loop", step)

    def test_a_free_waits_for_the_gpu(self):
        def step(program, kernel, fixed):
            if not fixed:
                program.call("cuMemAlloc", 300 * US)
            program.launch(kernel, MS, **AT_DRAM_ROOF)
            if not fixed:
                program.call("cuMemFree", 300 * US, waits=True)

        self.check("allocation_in_loop", step)

    def test_halving_the_work_comes_after_waste_that_gains_nearly_as_much(self):
        for host, first in ((700 * US, "sync_in_loop"), (100 * US, "bandwidth_roof")):

            def step(program, kernel, host=host):
                program.work(host)
                program.launch(kernel, 2 * MS, **AT_DRAM_ROOF)
                program.sync()

            findings = self.findings(played(step).trace)
            gains = [finding["predicted_speedup"] for finding in findings]
            self.assertEqual((findings[0]["kind"], gains), (first, sorted(gains, reverse=True)))

    def test_a_starved_gpu(self):
        def step(program, kernel, fixed):
            program.work(0 if fixed else 3 * MS)
            program.launch(kernel, MS, **AT_DRAM_ROOF)

        self.check("host_bound", step)
        kernel = self.findings(played(lambda p, k: step(p, k, False)).trace)[-1]
        self.assertEqual(kernel["kind"], "bandwidth_roof")
        self.assertAlmostEqual(kernel["predicted_speedup"], 1, places=2)
        self.assertIn("a faster kernel gains nothing", self.text)

    def test_pinning_is_predicted_from_the_traces_own_pinned_copies(self):
        def step(program, kernel, fixed):
            program.copy(40_000_000, 50 if fixed else 10, pinned=fixed)
            program.launch(kernel, MS, **AT_DRAM_ROOF)
            program.copy(2_000_000, 50, pinned=True, back=True)

        self.check("pageable_copies", step)

    def test_the_cost_of_tracing_is_taken_off(self):
        program = played(lambda p, k: p.launch(k, 2 * US), steps=1000)
        best = self.findings(program.trace)[0]
        self.assertEqual(best["kind"], "launch_bound")
        self.assertAlmostEqual(best["predicted_speedup"], (7 - 3) / 2.1, delta=0.02)
        self.assertIn("an estimated 43% of the steps' time", self.text)

    def test_launches_that_wait_for_a_full_queue_are_not_slow(self):
        program = played(lambda p, k: p.launch(k, 100 * US, **AT_DRAM_ROOF), steps=6000)
        (finding,) = self.findings(program.trace)
        self.assertAlmostEqual(finding["predicted_speedup"], 1.95, delta=0.05)
        self.assertTrue(self.whole["nothing_to_fix"])
        self.assertIn("nothing to fix", self.text)

    def test_polling_is_not_host_work(self):
        def step(program, kernel):
            program.launch(kernel, MS, **AT_DRAM_ROOF)
            program.work(program.done - program.now + 2 * US)

        self.assertGreater(self.findings(played(step).trace)[0]["predicted_speedup"], 1.9)

    def test_the_cpu_is_advised_only_for_work_that_it_could_do(self):
        for blocks, lanes, advised in ((2, 0, True), (800, 0.8, False)):

            def step(program, kernel, lanes=lanes):
                program.copy(8000, 10, pinned=False)
                program.launch(kernel, 3 * US, lanes=lanes, issue=lanes)
                program.copy(8000, 10, pinned=False, back=True)

            trace = played(step, blocks=blocks, steps=200).trace
            for sample in trace.records["sample"]:
                sample[-2] = 30_000
            kinds = [finding["kind"] for finding in self.findings(trace)]
            self.assertEqual("cpu_work" in kinds, advised, kinds)

    def test_without_verdicts_nothing_is_called_tuned(self):
        program = played(lambda p, k: p.launch(k, MS))
        del program.trace.records["sample"]
        self.assertEqual((self.findings(program.trace), self.whole["nothing_to_fix"]), ([], False))
        self.assertIn("No single change was found", self.text)


class Kernels(Advice):
    def best(self, shares: dict, name: str = "k", **shape: int) -> dict:
        return self.findings(played(lambda p, k: p.launch(k, MS, **shares), name, **shape).trace)[0]

    def test_ten_blocks_of_33_threads_take_640_lanes(self):
        best = self.best({"fp32": 0.9, "issue": 0.9, "lanes": 0.9 * 33 / 64}, block_x=33)
        self.assertEqual(best["kind"], "partial_warps")
        self.assertAlmostEqual(best["predicted_speedup"], 64 / 33, delta=0.02)

    def test_a_last_wave_is_told_from_stragglers(self):
        busy = {"fp32": 0.5, "issue": 0.5, "lanes": 0.5, "sm_active": 0.55}
        wave, stragglers = self.best(busy, blocks=110), self.best(busy, blocks=8000)
        self.assertEqual((wave["kind"], stragglers["kind"]), ("last_wave", "stragglers"))
        self.assertAlmostEqual(wave["predicted_speedup"], 1 / 0.55, delta=0.02)
        self.assertEqual((wave["up_to"], stragglers["up_to"]), (False, True))

    def test_a_gain_is_capped_by_the_next_budget(self):
        best = self.best({"dram": 0.85, "fp32": 0.7, "issue": 0.7, "lanes": 0.7})
        self.assertEqual(best["kind"], "bandwidth_roof")
        self.assertLess(best["predicted_speedup"], 1 / 0.7)

    def test_fp64_among_other_instructions_gets_a_bound(self):
        for issue, up_to in ((0.4, False), (0.7, True)):
            best = self.best({"fp64": 0.7, "issue": issue, "lanes": issue})
            self.assertEqual((best["kind"], best["up_to"]), ("double_precision", up_to))

    def test_occupancy_names_what_would_raise_it(self):
        for shape, change in (
            ({"dynamic_shared_bytes": 100_000}, "fill 100% with at most 27 KiB of shared memory"),
            ({"registers": 128}, "fill 50% with at most 64 registers"),
            ({"block_x": 32, "blocks": 80_000}, "fill 100% with blocks of 128 threads"),
            ({"block_x": 32, "blocks": 100}, "Launch more threads"),
        ):
            self.assertIn(change, self.best({"dram": 0.2}, **shape)["text"])

    def test_low_occupancy_or_idle_sms_at_a_roof_are_no_fault(self):
        self.best({"tensor": 0.9, "issue": 0.1, "lanes": 0.1}, registers=168)
        self.assertTrue(self.whole["nothing_to_fix"])
        self.best(AT_DRAM_ROOF | {"sm_active": 0.64}, blocks=64)
        self.assertTrue(self.whole["nothing_to_fix"])

    def test_a_cache_at_its_peak_does_not_prove_a_kernel_tuned(self):
        for cache in ("l1", "l2"):
            best = self.best({cache: 0.96, "issue": 0.1, "lanes": 0.1})
            self.assertEqual(
                (best["kind"], self.whole["nothing_to_fix"]), ("bandwidth_roof", False)
            )
            self.assertIn("neighbouring addresses", best["text"])

    def test_a_roof_alone_does_not_prove_that_the_bytes_are_needed(self):
        self.best({"dram": 0.88, "issue": 0.1, "lanes": 0.1})
        self.assertFalse(self.whole["nothing_to_fix"])

    def test_an_efficient_kernel_at_a_caches_peak_is_told_to_reuse_data(self):
        narrow = {"memory_instructions": 8, "l1_wavefronts": 8, "issue": 0.4, "lanes": 0.4}
        for cache, advice in (("l1", "from a register"), ("l2", "in shared memory")):
            text = self.best({cache: 0.9} | narrow)["text"]
            self.assertIn(advice, text)
            self.assertNotRegex(text, "neighbouring|fewer bytes")

    def test_a_last_wave_gains_no_more_than_its_idle_sms(self):
        best = self.best({"issue": 0.05, "lanes": 0.05, "sm_active": 0.55}, blocks=110)
        self.assertEqual((best["kind"], best["up_to"]), ("last_wave", True))
        self.assertLessEqual(best["predicted_speedup"], 200 / 110)

    def test_fusion_lists_its_pairs_and_counts_each_array_once(self):
        """Each of three kernels writes one array. The last also reads one from elsewhere."""
        program = Program()
        chain = {
            program.trace.kernel(name): reads for name, reads in (("a", 1), ("b", 1), ("c", 2))
        }
        for _ in range(STEPS):
            for kernel, reads in chain.items():
                rate = 4000 / (reads + 1)
                moved = {"dram_read_bytes": reads * rate, "dram_write_bytes": rate}
                program.launch(kernel, (reads + 1) * MS, **AT_DRAM_ROOF, **moved)
        best = self.findings(program.finish(21 * MS))[0]
        self.assertEqual(best["kind"], "fusion")
        self.assertAlmostEqual(best["predicted_speedup"], 7 / 3, delta=0.02)
        self.assertRegex(
            best["text"], "after a, .* also counts b then c|after b, .* also counts a then b"
        )

    def fusion(
        self, second_reads: float, name: str = "second", skipped_calls: int = 0
    ) -> dict | None:
        """The first kernel reads and writes one array. The second writes one too."""
        program = Program()
        first, second = program.trace.kernel("first"), program.trace.kernel(name)
        for _ in range(STEPS):
            for kernel, reads in ((first, 1), (second, second_reads)):
                rate = 4000 / (reads + 1)
                moved = {"dram_read_bytes": reads * rate, "dram_write_bytes": rate}
                program.launch(kernel, round((reads + 1) * MS), **AT_DRAM_ROOF, **moved)
        trace = program.finish(12 * MS)
        if skipped_calls:
            trace.run["mode"] = "light"
            counts = {"calls": 2 * STEPS, "launches": 2 * STEPS, "skipped_calls": skipped_calls}
            end = trace.run["end_ns"]
            trace.row("windows", process=0, start_ns=0, end_ns=end, kernel_ns=0, novel=1, **counts)
        findings = self.findings(trace)
        return next((finding for finding in findings if finding["kind"] == "fusion"), None)

    def test_fusion_saves_what_passes_between_two_kernels(self):
        chained, wider = self.fusion(1), self.fusion(2)
        self.assertEqual((chained["up_to"], wider["up_to"]), (False, True))
        self.assertAlmostEqual(chained["predicted_speedup"], 2, delta=0.02)
        self.assertAlmostEqual(wider["predicted_speedup"], 5 / 2, delta=0.02)
        self.assertEqual((chained["kernel"], self.fusion(0.5)["kernel"]), ("second", "first"))
        self.assertIsNone(self.fusion(1, "nvjet_tst_64x8_64x16"))

    def test_a_light_run_weighs_what_it_measured_against_what_it_measured(self):
        finding = self.fusion(1, skipped_calls=20 * STEPS)
        self.assertEqual(self.whole["totals"]["launches"], 22 * STEPS)
        self.assertAlmostEqual(finding["predicted_speedup"], 2, delta=0.02)
        self.assertGreater(self.whole["kernels"][0]["coverage"], 2 * 12 / (22 * STEPS))

    def test_using_a_librarys_types_makes_no_kernel_a_librarys(self):
        for name in (
            "k<cutlass::half_t>",
            "k<thrust::complex<float> >",
            "ampere_law",
            "texturing_k",
            "compare_with_cublas",
            "cudnn_reference",
            "my_cutlass_gemm",
            "check<(cublasOperation_t)1>",
            "mycub::scan",
            "flash_fwd_naive",
            "vector_fft_naive",
            "time_ncclKernel",
        ):
            best = self.best({"fp32": 0.9, "issue": 0.9, "lanes": 0.9 * 33 / 64}, name, block_x=33)
            self.assertEqual(
                (best["kind"], self.whole["kernels"][0]["library"]), ("partial_warps", None)
            )

    def test_tensor_cores_are_offered_only_where_a_library_could_use_them(self):
        for name, kind in (
            ("ampere_sgemm_128x64_nn", "tensor_cores"),
            ("cudnn::detail::wgrad_alg0_engine", "tensor_cores"),
            ("cudnn::convert_to_16bits", "compute_roof"),
            ("at::native::convolution_depthwise", "compute_roof"),
            ("triton_poi_fused_convolution_0", "compute_roof"),
        ):
            self.assertEqual(
                self.best({"fp32": 0.9, "issue": 0.9, "lanes": 0.9}, name)["kind"], kind
            )
        self.assertNotIn("the convolutions", self.text)

    def test_a_library_is_never_to_be_rewritten(self):
        for name in (
            "nvjet_tst_64x8_64x16",
            "cudnn::conv",
            "regular_fft<128u, EPT<8u> >",
            "cutlass::Kernel",
            "at::native::add",
        ):
            for shares, shape in (
                ({"dram": 0.2}, {"dynamic_shared_bytes": 100_000}),
                ({"sfu": 0.9, "issue": 0.9, "lanes": 0.2}, {"block_x": 33}),
                ({"sm_active": 0.1}, {"blocks": 10}),
            ):
                best = self.best(shares, name, **shape)
                self.assertIn(best["kind"], ("latency", "compute_roof", "small_grid"))
                self.assertRegex(best["text"], "not worth rewriting.*(batch|precision)")
                self.assertNotRegex(best["text"], "thread|shared memory|smaller blocks")
