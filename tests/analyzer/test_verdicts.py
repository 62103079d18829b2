"""The analyzer on made-up traces, where the truth is known."""

from support import Case, by_name
from trace_builder import US, Trace


class Verdicts(Case):
    def judged(self, trace: Trace) -> dict[str, dict]:
        self.whole = self.report(trace.save(self.trace))
        self.markdown()
        return by_name(self.whole)

    def test_short_kernels_are_unmixed_from_longer_samples(self):
        trace, at = Trace(), 0
        reader, adder = trace.kernel("reader"), trace.kernel("adder")
        for _ in range(300):
            at = trace.launch(reader, at, 7 * US, dram=0.9, issue=0.1)
            at = trace.launch(adder, at, 6 * US, fp32=0.8, issue=0.85) + 700
        trace.sample(0, at, 10 * US)
        kernels = self.judged(trace)
        self.assert_verdict(kernels["reader"], "bandwidth", "dram")
        self.assert_verdict(kernels["adder"], "compute", "fp32")
        self.assertAlmostEqual(kernels["reader"]["throughput"]["dram"], 0.9, delta=0.01)
        self.assertAlmostEqual(kernels["adder"]["throughput"]["dram"], 0, delta=0.01)

    def test_kernels_that_no_sample_tells_apart_are_unknown(self):
        trace = Trace()
        reader, adder = trace.kernel("reader"), trace.kernel("adder")
        for at in range(0, 5000 * US, 50 * US):
            trace.launch(adder, trace.launch(reader, at, 20 * US, dram=0.9), 20 * US, issue=0.9)
        trace.sample(0, 5000 * US, 50 * US)
        for kernel in self.judged(trace).values():
            self.assertEqual(kernel["budget"], "unknown")
            self.assertIsNone(kernel["throughput"]["dram"])

    def test_kernels_that_always_overlap_share_a_verdict(self):
        trace = Trace()
        pair = trace.kernel("left", 50), trace.kernel("right", 50)
        for at in range(0, 10000 * US, 500 * US):
            for config in pair:
                trace.launch(config, at, 400 * US, dram=0.45, sm_active=0.5)
        trace.sample(0, 10000 * US, 50 * US)
        for kernel in self.judged(trace).values():
            self.assert_verdict(kernel, "bandwidth", "dram")
            self.assertTrue(kernel["grouped"])

    def test_a_brief_crowd_does_not_take_its_neighbours_verdict(self):
        trace = Trace()
        left, right, big = trace.kernel("left", 1), trace.kernel("right", 1), trace.kernel("big")
        for at in range(0, 10000 * US, 100 * US):
            trace.launch(left, at, 2 * US, sm_active=0.01)
            trace.launch(big, trace.launch(right, at, 2 * US, sm_active=0.01), 98 * US, dram=0.9)
        trace.sample(0, 10000 * US, 50 * US)
        self.assertEqual(self.judged(trace)["left"]["budget"], "unknown")

    def test_one_configuration_at_two_speeds_is_split(self):
        trace, at = Trace(), 0
        gemm = trace.kernel("gemm")
        for _ in range(20):
            at = trace.launch(
                gemm, trace.launch(gemm, at, 900 * US, tensor=0.9), 200 * US, dram=0.8
            )
        trace.sample(0, at, 50 * US)
        kernel = self.judged(trace)["gemm"]
        self.assert_verdict(kernel, "compute", "tensor")
        self.assertEqual(
            [(b["median_ns"], b["resource"]) for b in kernel["bands"]],
            [(200 * US, "dram"), (900 * US, "tensor")],
        )

    def test_tensor_cores_are_the_limit_of_the_shared_memory_that_feeds_them(self):
        trace = Trace()
        end = trace.launch(trace.kernel("product"), 0, 1000 * US, tensor=0.93, l1=0.95)
        trace.sample(0, end, 50 * US)
        self.assert_verdict(self.judged(trace)["product"], "compute", "tensor")

    def test_the_start_of_a_long_launch_does_not_stand_for_all_of_it(self):
        trace = Trace()
        trace.launch(trace.kernel("long"), 0, 100_000 * US, issue=0.9)
        trace.sample(0, 10_000 * US, 50 * US)
        self.assertEqual(self.judged(trace)["long"]["budget"], "unknown")

    def test_latency_needs_every_pipe_to_have_been_measured(self):
        trace = Trace()
        trace.sample(0, trace.launch(trace.kernel("k"), 0, 1000 * US, issue=0.1), 50 * US, fp64=-1)
        self.assertEqual(self.judged(trace)["k"]["budget"], "unknown")

    def test_dram_share_follows_from_bytes_where_it_was_not_sampled(self):
        trace = Trace()
        trace.tables["devices"][0] |= {"memory_clock_khz": 1_000_000, "memory_bus_bits": 4000}
        end = trace.launch(trace.kernel("k"), 0, 1000 * US)
        trace.sample(0, end, 50 * US, dram=-1, dram_read_bytes=800 * 50 * US)
        self.assertEqual(self.judged(trace)["k"]["throughput"]["dram"], 0.8)

    def test_another_programs_traffic_is_not_credited(self):
        trace = Trace()
        trace.launch(trace.kernel("ours"), 1000 * US, 1000 * US, issue=0.1)
        trace.work.append((0, 3000 * US, {"sm_active": 1, "dram": 0.9}))
        trace.sample(0, 3000 * US, 50 * US)
        self.assertEqual(self.judged(trace)["ours"]["budget"], "unknown")
        self.assert_note(self.whole, "not in this trace")

    def test_traffic_that_hides_within_a_long_kernel_shows_by_its_blocks(self):
        trace = Trace()
        trace.launch(trace.kernel("long"), 0, 2000 * US, dram=0.9)
        trace.sample(0, 2000 * US, 20 * US, blocks=5000)
        self.assertEqual(self.judged(trace)["long"]["budget"], "unknown")
        self.assert_note(self.whole, "not in this trace")

    def test_geometry_alone_proves_only_a_small_grid(self):
        trace, at = Trace(), 0
        for name, blocks in (
            ("one", 1),
            ("tail", 101),
            ("full", 800),
            ("ncclDevKernel_AllReduce", 2),
        ):
            at = trace.launch(trace.kernel(name, blocks), at, 100 * US)
        found = {
            name: (k["budget"], k["basis"], round(k["serial_fraction"], 2))
            for name, k in self.judged(trace).items()
        }
        self.assertEqual(found["one"], ("underfilled", "estimated", 1))
        self.assertEqual(found["tail"], ("unknown", "estimated", 0.5))
        self.assertEqual(found["full"], ("unknown", "estimated", 0))
        self.assertEqual(found["ncclDevKernel_AllReduce"][0], "communication")
        for kernel in self.whole["kernels"]:
            unknowns = [
                *kernel["throughput"].values(),
                kernel["dram_bytes_per_launch"],
                kernel["stalls"],
                kernel["occupancy"]["achieved"],
            ]
            self.assertEqual(set(unknowns), {None})

    def test_a_launch_that_starts_before_its_call_counts_and_is_reported(self):
        trace = Trace()
        work = trace.kernel("work")
        trace.launch(work, 100 * US, 50 * US, trace.call("cuLaunchKernel", 103 * US, 5 * US))
        trace.launch(work, 200 * US, 50 * US, trace.call("cuLaunchKernel", 190 * US, 5 * US))
        self.assertEqual(self.judged(trace)["work"]["total_ns"], 100 * US)
        self.assert_note(self.whole, "1 launches start before the call")

    def test_clusters_can_limit_occupancy(self):
        trace = Trace()
        trace.launch(trace.kernel("k", cluster_blocks=8, max_active_clusters=50), 0, US)
        occupancy = self.judged(trace)["k"]["occupancy"]
        self.assertEqual((occupancy["theoretical"], occupancy["limiter"]), (0.5, "clusters"))

    def test_a_kernel_that_waited_through_a_pause_is_named(self):
        trace = Trace()
        waiter = trace.kernel("waiter")
        trace.record("pause", 1000 * US, 401_000 * US, reason=2)
        for at, length in ((0, 10), (100, 10), (900, 400_200)):
            trace.launch(waiter, at * US, length * US)
        self.judged(trace)
        self.assert_note(self.whole, "400 ms of the time of waiter")


class SerialFraction(Case):
    def test_each_window_leaves_out_the_collectors_pauses(self):
        trace = Trace(end_ns=1100)
        kernel = trace.kernel("k")
        trace.record("copy", 500, 600, bytes=2500, direction=1, from_memory=1, to_memory=3)
        trace.launch(kernel, 550, 150)
        trace.record("pause", 650, 800)
        trace.launch(kernel, 850, 50)
        report = self.report(trace.save(self.trace))
        program = report["program"]
        self.assertEqual(
            program["breakdown_ns"],
            dict.fromkeys(program["breakdown_ns"], 0)
            | {"kernels": 200, "copies": 50, "collector": 100, "idle_host": 50},
        )
        self.assertEqual((program["amdahl_limit"], program["process"]["serial_fraction"]), (3, 0.8))
        self.assertEqual(
            [(c["bytes"], c["gb_per_s"], c["from_memory"]) for c in report["copies"]],
            [(2500, 25, "pageable")],
        )
        self.assertIn("at most 3.00×", self.markdown())

    def test_a_job_is_serial_only_while_no_device_computes(self):
        trace = Trace(devices=2, end_ns=200)
        trace.launch(trace.kernel("a"), 0, 100)
        trace.launch(trace.kernel("b", device=1), 100, 100)
        report = self.report(trace.save(self.trace))
        self.assertEqual(
            (report["program"]["serial_fraction"], report["program"]["amdahl_limit"]), (0, None)
        )
        self.assertEqual([d["process"]["serial_fraction"] for d in report["devices"]], [0.5, 0.5])

    def test_a_run_without_gpu_work_says_so(self):
        self.assertIn(
            "No GPU work was seen", self.markdown(Trace(devices=0, end_ns=5).save(self.trace))
        )
        self.assertIsNone(self.report()["program"]["serial_fraction"])
