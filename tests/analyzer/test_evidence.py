"""Near ties, crowds, replays, the roofline and source lines, on made-up traces."""

import random
import re

from evidence import PIPES, clocked, replay, stall
from support import Case, by_name
from trace_builder import US, Trace


class Evidence(Case):
    def judged(self, trace: Trace) -> dict[str, dict]:
        self.trace.unlink(missing_ok=True)
        self.whole = self.report(trace.save(self.trace))
        self.text = self.markdown()
        return by_name(self.whole)

    def test_a_near_tie_is_called_one(self):
        for shares, budget, rival in (
            ({"dram": 0.80, "fp32": 0.77}, "bandwidth", "compute"),
            ({"dram": 0.80, "fp32": 0.70}, "bandwidth", None),
            ({"dram": 0.62}, "bandwidth", "latency"),
            ({"fp64": 0.57}, "latency", "compute"),
            ({"issue": 0.1, "sm_active": 0.67}, "underfilled", "latency"),
        ):
            trace = Trace()
            trace.sample(0, trace.launch(trace.kernel("k"), 0, 1000 * US, **shares), 50 * US)
            kernel = self.judged(trace)["k"]
            self.assertEqual((kernel["budget"], kernel["near_tie"]), (budget, rival))
            self.assertEqual(f"near tie with {rival}" in self.text, bool(rival))

    def test_the_instructions_that_tracing_adds_make_no_kernel_compute_bound(self):
        trace = Trace()
        # 8 instructions for each of 16 million warps are 16% of what 100 SMs issue in 1 ms.
        end = trace.launch(trace.kernel("k", 2_000_000), 0, 1000 * US, issue=0.76, dram=0.7)
        trace.sample(0, end, 50 * US, sm_cycles=100_000)
        kernel = self.judged(trace)["k"]
        self.assert_verdict(kernel, "bandwidth", "dram")
        self.assertAlmostEqual(kernel["throughput"]["sm"], 0.6)

    def test_memory_waits_rule_out_a_pipe_that_cannot_be_sampled(self):
        for reason, budget in (("long_scoreboard", "latency"), ("tex_throttle", "unknown")):
            trace = Trace()
            config = trace.kernel("k")
            trace.sample(0, trace.launch(config, 0, 1000 * US, issue=0.1), 50 * US, fp64=-1)
            stall(trace, config, reason, 100)
            self.assertEqual(self.judged(trace)["k"]["budget"], budget)

    def test_a_kernel_that_a_crowd_holds_up_is_not_called_latency_bound(self):
        for lone_launches, budget in ((0, "unknown"), (10, "bandwidth")):
            trace, at = Trace(), 0
            copy, hog = trace.kernel("copy"), trace.kernel("hog")
            for _ in range(lone_launches):
                at = trace.launch(copy, at, 200 * US, dram=0.9, warps=0.9)
            for _ in range(10):
                trace.launch(copy, at + 100 * US, 600 * US, dram=0.3, warps=0.2)
                at = trace.launch(hog, at, 1000 * US, fp32=0.9, warps=0.8)
            trace.sample(0, at, 50 * US)
            self.assertEqual(self.judged(trace)["copy"]["budget"], budget)

    def test_a_kernel_in_a_crowd_is_judged_at_its_fastest(self):
        trace, at = Trace(), 0
        sines, other = trace.kernel("sines"), trace.kernel("other")
        for number, length in enumerate([*range(200, 360, 20)] + [360] * 12):
            trace.launch(
                sines, at + number % 4 * 150 * US, length * US, sfu=190 / length, warps=0.9
            )
            at = trace.launch(other, at, 1000 * US, issue=0.1)
        trace.sample(0, at, 50 * US)
        self.assert_verdict(self.judged(trace)["sines"], "compute", "sfu")

    def test_a_replay_speaks_only_for_launches_like_it(self):
        trace, at = Trace(), 0
        gemm = trace.kernel("gemm")
        for length in (100, 900) * 5:
            at = trace.launch(gemm, at, length * US)
        replay(trace, gemm, 101 * US, dram=8000)
        kernel = self.judged(trace)["gemm"]
        self.assertEqual(
            [(b["budget"], b["basis"]) for b in kernel["bands"]],
            [("bandwidth", "exact"), ("unknown", "estimated")],
        )
        self.assertEqual(kernel["budget"], "unknown")

    def test_only_a_slower_clock_excuses_launches_much_slower_than_their_replay(self):
        for ghz, basis in ((2.0, "sampled"), (1.6, "exact")):
            trace, at = Trace(), 0
            trace.tables["devices"][0]["sm_clock_khz"] = 2_000_000
            sort = trace.kernel("sort")
            for _ in range(10):
                at = trace.launch(sort, at, 250 * US, dram=0.7)
            trace.sample(0, at, 10 * US, sm_cycles=round(ghz * 10 * US))
            replay(trace, sort, 200 * US, dram=8000)
            self.trace.unlink(missing_ok=True)
            self.assertEqual(self.judged(trace)["sort"]["basis"], basis)

    def test_a_replays_own_time_and_writes_are_left_out(self):
        trace = Trace()
        config = trace.kernel("k")
        trace.launch(config, 0, 4 * US)
        replay(
            trace,
            config,
            6 * US,
            dram=6000,
            dram_read_bytes=700,
            dram_write_bytes=300,
            l2_write_bytes=100,
        )
        kernel = self.judged(trace)["k"]
        self.assertAlmostEqual(kernel["throughput"]["dram"], 0.6 * 0.8 * 6 / 4)
        self.assertEqual(kernel["dram_bytes_per_launch"], 800)

    def test_the_exact_roofline(self):
        trace = clocked()
        plain, tensor = trace.kernel("plain"), trace.kernel("tensor")
        trace.launch(tensor, trace.launch(plain, 0, 1000 * US), 1000 * US)
        replay(
            trace, plain, 1000 * US, fp32_flops=10**9, dram_read_bytes=5 * 10**8, fp16_flops=10**9
        )
        replay(
            trace, tensor, 1000 * US, tensor=8000, tensor_tf32_ops=4 * 10**11, dram_read_bytes=10**8
        )
        fields = ("pipe", "roof", "flops_per_byte", "ridge_flops_per_byte", "share_of_roof")
        found = {
            name: [k["roofline"][field] for field in fields]
            for name, k in self.judged(trace).items()
        }
        self.assertEqual(found["plain"], ["fp32", "dram", 2, 51.2, 0.5])
        self.assertEqual(found["tensor"], ["tensor_tf32", "pipe", 4000, 500, 0.8])

    def test_the_sampled_roofline_is_at_the_measured_clock_and_guesses_no_tensor_peak(self):
        trace = clocked()
        end = trace.launch(trace.kernel("half"), 0, 1000 * US, fp32=0.8, issue=0.8, lanes=0.4)
        end = trace.launch(trace.kernel("tensor"), end, 1000 * US, tensor=0.9)
        trace.sample(0, end, 50 * US, sm_cycles=50 * US, dram_read_bytes=100 * 50 * US)
        kernels = self.judged(trace)
        half, tensor = (kernels[name]["roofline"] for name in ("half", "tensor"))
        self.assertEqual(half["peak_gflops"], 25600)
        self.assertAlmostEqual(half["gflops"] / 25600, 0.4, places=3)
        self.assertEqual((tensor["share_of_roof"], tensor["flops_per_byte"]), (0.9, None))

    def test_lines_are_ranked_and_their_file_names_stay_text(self):
        trace = Trace()
        config = trace.kernel("k")
        trace.launch(config, 0, US)
        stall(trace, config, "wait", 100, file="a.cu", line=1)
        stall(trace, config, "barrier", 290, file="`<b>\n|.cu", line=7)
        stall(trace, config, "drain", 10, file="a.cu", line=9)
        lines = self.judged(trace)["k"]["lines"]
        self.assertEqual(
            [(x["line"], x["share"], x["reason"]) for x in lines],
            [(7, 0.725, "barrier"), (1, 0.25, "wait")],
        )
        self.assertIn("`` `<b>\\x0a|.cu `` line 7", self.text)

    def test_throttling_is_told_only_if_it_was_seen(self):
        for held_ns in (None, 0, 500 * US):
            trace = Trace()
            trace.tables["devices"][0]["power_throttled_ns"] = held_ns
            trace.launch(trace.kernel("k"), 0, 1000 * US)
            self.judged(trace)
            self.assertEqual("power-throttled" in self.text, bool(held_ns))

    def test_no_replay_values_break_a_report(self):
        names = (
            *PIPES,
            "sm_active",
            "warps",
            "tensor_fp8_ops",
            "fp16_flops",
            "dram_write_bytes",
            "l2_write_bytes",
            "global_requests",
            "global_sectors",
            "bank_conflicts",
            "l1_hit_rate",
            "stall_wait",
        )
        draw, trace = random.Random(1), clocked()
        for number in range(300):
            config = trace.kernel(f"k{number}")
            trace.launch(config, number * US, draw.choice((0, 1, US, 2 * US)))
            values = {name: draw.choice((0, 1, 9000, 2**63 - 1)) for name in draw.sample(names, 9)}
            replay(trace, config, draw.choice((0, 1, US, 2**63 - 1)), **values)
        for kernel in self.judged(trace).values():
            self.assertTrue(all(0 <= (share or 0) <= 1 for share in kernel["throughput"].values()))
        self.assertIsNone(re.search(r"\b(nan|inf)\b", self.markdown(None, "--top", "300")))
