"""Uncoalesced access, bank conflicts and shared evidence, on made-up traces."""

from evidence import clocked, replay, stall
from support import Case, by_name
from trace_builder import US, Trace

SHARED = {"static_shared_bytes": 4096}


def accesses(wavefronts: float, sectors: float = 4, requests: float = 1, **more: float) -> dict:
    """The counts are for each memory instruction."""
    counts = {"l1_wavefronts": wavefronts, "l2_sectors": sectors, "l2_requests": requests}
    return {"memory_instructions": 1, "l1": 0.9, "issue": 0.1} | counts | more


class Waste(Case):
    def access(self, rates: dict, stalls: str | None = None, **shape: int) -> dict | None:
        trace = Trace()
        kernel = trace.kernel("k", **shape)
        end = 0
        for _ in range(10):
            end = trace.launch(kernel, end, 200 * US, **rates)
        trace.sample(0, end, 50 * US)
        if stalls:
            stall(trace, kernel, "wait", 600, file="k.cu", line=3)
            stall(trace, kernel, stalls, 500, file="k.cu", line=7)
        self.trace.unlink(missing_ok=True)
        return self.report(trace.save(self.trace))["kernels"][0]["access"]

    def test_the_widest_access_is_no_waste(self):
        self.assertEqual(self.access(accesses(4.3, sectors=16, requests=4))["waste"], "none")

    def test_the_stalls_tell_global_from_shared_memory_and_give_the_line(self):
        for reason, waste in (("lg_throttle", "uncoalesced"), ("mio_throttle", "bank_conflicts")):
            access = self.access(accesses(8), reason, **SHARED)
            self.assertEqual((access["waste"], access["file"], access["line"]), (waste, "k.cu", 7))
            self.assertRegex(
                self.markdown(), r"`k` has (uncoalesced|bank conflicts).* at `k.cu` line 7"
            )

    def test_without_stalls_only_scattered_requests_tell(self):
        self.assertEqual(self.access(accesses(8))["waste"], "uncoalesced")
        self.assertEqual(self.access(accesses(8, 9, 8), **SHARED)["waste"], "uncoalesced")
        self.assertIsNone(self.access(accesses(8, 2, 0.5), **SHARED))

    def test_waiting_for_a_load_does_not_make_it_uncoalesced(self):
        self.assertIsNone(self.access(accesses(8), "long_scoreboard", **SHARED))

    def test_tensor_cores_and_bulk_copies_make_wavefronts_that_are_no_waste(self):
        self.assertIsNone(self.access(accesses(38, tensor=0.02), "short_scoreboard", **SHARED))
        self.assertIsNone(self.access(accesses(38, 150, 38), "short_scoreboard", **SHARED))

    def test_bytes_that_never_reach_a_thread_are_waste(self):
        streaming = accesses(4, 16, 4, l1=0.1, dram=0.9, dram_read_bytes=512)
        for writebacks, waste in ((1, "uncoalesced"), (4, "none")):
            self.assertEqual(self.access(streaming | {"l1_writebacks": writebacks})["waste"], waste)
        # Asynchronous copies into shared memory write nothing back.
        self.assertEqual(self.access(streaming, **SHARED)["waste"], "none")

    def test_waste_that_limits_nothing_is_not_named(self):
        self.assertIsNone(self.access(accesses(16, 16, 16, l1=0.1)))
        streaming = accesses(6, 12, 3, l1=0.3, dram=0.9, dram_read_bytes=256, l1_writebacks=2)
        self.assertEqual(self.access(streaming)["waste"], "none")

    def test_without_access_counters_only_waste_can_be_proved(self):
        slow = {"l1": 0.96, "issue": 0.06}
        access = self.access(slow, "lg_throttle")
        self.assertEqual((access["waste"], access["basis"]), ("uncoalesced", "estimated"))
        self.assertIsNone(self.access(slow, "tex_throttle"))
        self.assertIsNone(self.access({"l1": 0.96, "issue": 0.4}, "lg_throttle"))


class UsualLaunches(Case):
    def test_a_first_launch_does_not_speak_for_the_later_ones(self):
        trace = Trace()
        kernel = trace.kernel("k")
        for index in range(3):
            trace.launch(kernel, index * 500 * US, 200 * US, dram=0.1 if index else 0.9, l2=0.7)
        trace.sample(0, 1500 * US, 50 * US)
        (kernel,) = self.report(trace.save(self.trace))["kernels"]
        self.assert_verdict(kernel, "bandwidth", "l2")
        self.assertAlmostEqual(kernel["throughput"]["dram"], 0.1, delta=0.01)

    def test_a_note_says_when_only_a_first_launch_was_seen(self):
        trace = Trace()
        kernel = trace.kernel("k")
        for index in range(10):
            trace.launch(kernel, index * 500 * US, 200 * US, dram=0.9)
        trace.sample(0, 400 * US, 50 * US)
        report = self.report(trace.save(self.trace))
        self.assertTrue(report["kernels"][0]["bands"][0]["first_launch_only"])
        self.assert_note(report, "only the first launch")

    def test_grids_share_evidence_only_where_their_work_is_alike(self):
        trace = Trace()
        trace.launch(trace.kernel("k", 1024), 0, 200 * US, dram=0.9, dram_read_bytes=900)
        trace.sample(0, 400 * US, 50 * US)
        later = {1100: 215, 1101: 400, 4096: 800}
        for index, (blocks, length) in enumerate(later.items(), 1):
            trace.launch(trace.kernel("k", blocks), index * 1000 * US, length * US)
        trace.launch(trace.kernel("other", 1024), 5000 * US, 200 * US)
        report = self.report(trace.save(self.trace))
        kernels = {k["grid"][0]: k for k in report["kernels"] if k["name"] == "k"}
        self.assertEqual(
            [kernels[blocks]["budget"] for blocks in later], ["bandwidth", "unknown", "unknown"]
        )
        self.assertEqual(by_name(report)["other"]["budget"], "unknown")
        self.assertEqual(kernels[1100]["coverage"], 0)
        self.assertAlmostEqual(kernels[1100]["dram_bytes_per_launch"], 900 * 215 * US, delta=1000)

    def test_short_bursts_throughout_a_long_launch_describe_it(self):
        trace = Trace()
        trace.launch(trace.kernel("k"), 0, 800_000 * US, issue=0.9)
        for start in range(0, 800_000 * US, 70_000 * US):
            trace.sample(start, start + 1200 * US, 50 * US)
        self.assert_verdict(self.report(trace.save(self.trace))["kernels"][0], "compute")

    def test_what_starting_a_tiny_kernel_does_in_l2_is_not_its_limit(self):
        for requests, budget in ((0.5, "latency"), (40, "bandwidth")):
            trace = Trace()
            trace.launch(trace.kernel("k"), 10 * US, 2 * US, l2=0.75, l2_requests=requests)
            trace.sample(0, 100 * US, 50 * US, sm_cycles=100_000)
            self.trace.unlink(missing_ok=True)
            self.assertEqual(self.report(trace.save(self.trace))["kernels"][0]["budget"], budget)

    def test_a_replay_with_cold_caches_does_not_overrule_the_samples(self):
        trace = clocked()
        kernel = trace.kernel("k")
        for index in range(5):
            trace.launch(kernel, index * 500 * US, 200 * US, dram=0.05, l2=0.4)
        trace.sample(0, 2500 * US, 50 * US)
        replay(trace, kernel, 210 * US, dram=8000, l2=4000)
        (kernel,) = self.report(trace.save(self.trace))["kernels"]
        self.assertEqual((kernel["budget"], kernel["basis"]), ("latency", "sampled"))
