"""Where the time went: idle causes, steps, NVTX ranges and ranks."""

import random

from programs import CALL, GAP, LAG, Program
from rendering import table_after
from support import ANALYZE, Case, by_name
from trace_builder import ROLES, US, Trace

MS = 1000 * US


def windows(report: dict) -> list[dict]:
    owners = [report["program"], *report["devices"]]
    inner = [o[name] for o in owners for name in ("process", "start_up", "steady_state")]
    return owners + [window for window in inner if window]


class Idle(Case):
    def parts(self, trace: Trace) -> dict:
        parts = self.report(trace.save(self.trace))["program"]["breakdown_ns"]
        return {name: length for name, length in parts.items() if length}

    def test_each_cause_gets_its_nanoseconds(self):
        program = Program()
        kernel = program.trace.kernel("k")
        program.launch(kernel, 10 * US)
        program.sync()
        program.work(500 * US)
        program.call("cuMemAlloc", 70 * US)
        program.call("cuModuleLoad", 900 * US)
        program.pause(40 * US)
        program.launch(kernel, 10 * US)
        self.assertEqual(
            self.parts(program.finish()),
            {
                "kernels": 20 * US,
                "idle_sync": 2 * US + LAG,  # the last launch reaches the GPU during the sync
                "idle_host": 500 * US,
                "idle_allocate": 70 * US,
                "idle_load": 900 * US,
                "collector": 40 * US,
                "idle_launch": CALL,
            },
        )

    def test_gaps_between_queued_kernels_are_not_the_fault_of_a_sync(self):
        program = Program()
        kernel = program.trace.kernel("k")
        for _ in range(100):
            program.launch(kernel, 50 * US)
        self.assertEqual(self.parts(program.finish()), {"kernels": 5 * MS, "idle_launch": 99 * GAP})

    def test_an_allocation_that_the_collector_held_up_is_the_collectors(self):
        program = Program()
        kernel = program.trace.kernel("k")
        program.launch(kernel, US)
        program.sync()
        program.trace.record("switch", 0, program.now + 40 * MS)
        program.call("cuMemAlloc", 40 * MS + 100 * US)
        program.launch(kernel, US)
        parts = self.parts(program.finish())
        self.assertEqual((parts["collector"], parts["idle_allocate"]), (40 * MS, 100 * US))


class SteadyState(Case):
    def steady(self, program: Program) -> dict | None:
        self.whole = self.report(program.finish().save(self.trace))
        return self.whole["program"]["steady_state"]

    def test_start_up_and_a_slow_first_step_are_set_apart(self):
        program = Program(15_000 * MS)
        first, layer, last, fill = map(program.trace.kernel, ("first", "layer", "last", "fill"))
        for _ in range(30):
            program.launch(fill, 10 * US)
        for step in range(40):
            program.launch(first, 50 * US)
            program.work(0 if step else 300 * MS)
            for _ in range(12):
                program.launch(layer, 100 * US)
            program.launch(last, 50 * US)
            program.pause(200 * MS if step == 2 else 0)
        steady = self.steady(program)
        self.assertEqual(steady["launches_per_step"], 14)
        self.assertGreaterEqual(steady["steps"], 38)
        self.assertAlmostEqual(steady["step_ns"], 1300 * US + 14 * GAP, delta=US)
        self.assertGreater(self.whole["program"]["start_up"]["span_ns"], 15_300 * MS)
        self.assertRegex(self.markdown(), r"a step of \*\*1\.32 ms.*another 15\.3 s.*for \*\*99%")

    def test_a_step_of_one_function_in_several_shapes(self):
        program = Program()
        shapes = [program.trace.kernel("k", n) for n in (200, 400, 800)]
        for config in shapes * 3000:
            program.launch(config, 20 * US)
        steady = self.steady(program)
        self.assertEqual(steady["launches_per_step"], 3)
        self.assertAlmostEqual(steady["steps"], 3000, delta=8)

    def test_a_graph_is_not_cut_into_steps(self):
        trace = Trace()
        node = trace.kernel("node")
        for at in range(0, 20 * MS, MS):
            call = trace.call("cuGraphLaunch", at, 5 * US)
            for index in range(1, 31):
                trace.launch(node, at + index * 10 * US, 9 * US, call)
        steady = self.report(trace.save(self.trace))["program"]["steady_state"]
        self.assertEqual((steady["steps"], steady["launches_per_step"]), (19, 30))

    def test_a_loop_that_holds_little_of_the_work_is_none(self):
        program = Program(10_000 * MS)
        small, large = program.trace.kernel("small"), program.trace.kernel("large")
        for _ in range(50):
            program.launch(small, 10 * US)
        program.launch(large, 5 * MS)
        self.assertIsNone(self.steady(program))
        self.assertEqual(self.whole["findings"], [])
        self.assertRegex(
            self.markdown(), r"takes \*\*5.\d+ ms\*\*, which is 0.1% of this 10.0 s run"
        )

    def test_without_a_loop_findings_are_about_the_gpus_work(self):
        program = Program(10_000 * MS)
        program.call("cuModuleLoad", 3 * MS)
        program.launch(program.trace.kernel("first", blocks=25), 4 * MS)
        program.call("cuModuleLoad", 8 * MS)
        program.launch(program.trace.kernel("second"), 2 * MS)
        self.assertIsNone(self.steady(program))
        (best,) = self.whole["findings"]
        self.assertEqual((best["kind"], best["window"]), ("small_grid", "gpu"))


class Ranges(Case):
    def setUp(self):
        """The host is far ahead, so each kernel runs while a later range is open."""
        super().setUp()
        program = Program()
        trace, shared, own = (
            program.trace,
            program.trace.kernel("shared"),
            program.trace.kernel("own"),
        )
        for _ in range(10):
            start = program.now
            program.launch(shared, 400 * US, dram=0.9)
            middle = program.now
            program.launch(shared, 400 * US, thread=2, fp32=0.9)
            program.launch(own, 200 * US, thread=2, sfu=0.9)
            trace.range("step", start, program.now)
            trace.range("for|ward", start, middle)
            trace.range("backward", middle, program.now)
            trace.range("backward", middle, program.now - CALL)
        program.sync()
        trace.range("save", program.now, program.now + 3 * MS)
        program.work(3 * MS)
        program.finish(10 * MS).save(self.trace)

    def test_a_kernel_belongs_to_the_ranges_of_its_launch(self):
        found = {
            r["name"]: (r["count"], r["launches"], r["kernel_ns"]) for r in self.report()["ranges"]
        }
        self.assertEqual(
            found,
            {
                "step": (10, 30, 10 * MS),
                "backward": (20, 20, 6 * MS),
                "for|ward": (10, 10, 4 * MS),
                "save": (1, 0, 0),
            },
        )
        rows = {
            row["Range"]: list(row.values()) for row in table_after("By range", self.markdown())
        }
        self.assertEqual(rows["save"][1:5], ["1", "3.00 ms", "3.00 ms", "0"])
        self.assertEqual(rows["for|ward"][1], "10")

    def test_a_range_restricts_totals_windows_and_verdicts(self):
        report = self.report(None, "--range", "for|ward")
        self.assertEqual(
            (report["totals"]["launches"], report["totals"]["kernel_ns"]), (10, 4 * MS)
        )
        self.assertEqual(report["program"]["process"]["span_ns"], 4 * MS + CALL + 9 * GAP)
        (kernel,) = report["kernels"]
        self.assert_verdict(kernel, "bandwidth", "dram")
        best = report["findings"][0]
        self.assertTrue(best["up_to"])
        self.assertAlmostEqual(best["predicted_speedup"], 1.95, delta=0.05)
        self.assert_verdict(by_name(self.report(None, "--range", "backward"))["shared"], "compute")
        self.assertIn("No GPU work was seen", self.markdown(None, "--range", "save"))

    def test_a_wrong_name_is_told_the_right_ones(self):
        error = self.execute(ANALYZE, "--range", "Step", self.trace, status=2).stderr
        self.assertRegex(error, 'no NVTX range is named "Step".*"step"')

    def test_threads_that_launch_side_by_side_keep_to_their_own(self):
        trace = Trace()
        kernel = trace.kernel("k")
        trace.range("left", 0, MS, thread=1)
        trace.range("right", 1, MS, thread=2)
        for at in range(10 * US, 110 * US, 10 * US):
            for thread in (1, 2):
                trace.launch(
                    kernel,
                    at + 8 * US,
                    US,
                    trace.call("cuLaunchKernel", at + thread, 5 * US, thread),
                )
        ranges = self.report(trace.save(self.folder / "threads.db"))["ranges"]
        self.assertEqual([entry["launches"] for entry in ranges], [10, 10])


class Ranks(Case):
    def job(self, computing: list[int], late: list[int]) -> dict:
        """Each step ends in a collective, which takes 100 µs once every rank has arrived."""
        trace = Trace(devices=len(computing))
        step = max(map(sum, zip(computing, late, strict=True))) * US + 100 * US
        for device, (length, delay) in enumerate(zip(computing, late, strict=True)):
            trace.tables["streams"][device]["process"] = trace.row("processes", pid=100 + device)
            work = trace.kernel("work", device=device)
            collective = trace.kernel("ncclDevKernel_AllReduce", device=device)
            for at in range(0, 30 * step, step):
                arrived = trace.launch(work, at + delay * US, length * US)
                trace.launch(collective, arrived, at + step - arrived)
        return self.report(trace.save(self.trace))

    def test_the_rank_with_most_work_is_named(self):
        report = self.job([600, 900, 600, 700], [0] * 4)
        balance = report["balance"]
        self.assertEqual(balance["ranks"][balance["straggler"]]["pid"], 101)
        self.assertAlmostEqual(balance["imbalance"], 900 / 700 - 1, places=3)
        finding = next(f for f in report["findings"] if f["kind"] == "rank_imbalance")
        self.assertAlmostEqual(finding["predicted_speedup"], 1000 / 800, places=2)
        self.assertIn("GPU 1, process 101 (**the straggler**)", self.markdown())

    def test_a_rank_that_its_host_makes_late_is_named(self):
        report = self.job([600, 600, 600], [0, 0, 400])
        self.assertEqual((report["balance"]["straggler"], report["balance"]["imbalance"]), (2, 0))
        self.assertIn("what its host does", self.markdown())

    def test_even_ranks_have_no_straggler(self):
        report = self.job([600, 605], [0, 0])
        self.assertIsNone(report["balance"]["straggler"])
        self.assertEqual([f["kind"] for f in report["findings"]], ["exposed_communication"])


def tangle(seed: int, shift: int = 0) -> Trace:
    """Steps of random events on two GPUs, on a coarse clock so that many start together."""
    draw, trace = random.Random(seed), Trace(devices=2)
    names = ("a", "b", "c", "ncclKernel_Sum")
    configs = [trace.kernel(n, draw.choice((1, 800)), device=d) for n in names for d in (0, 1)]
    step = [draw.choice(configs) for _ in range(draw.randint(1, 6))]
    at = shift + MS
    for config in step * 30 if seed % 2 else draw.choices(configs, k=100):
        at += draw.choice((0, 1, 2, 10, 50)) * US
        length, thread = draw.choice((0, 1, 5, 40, 200)) * US, draw.randint(1, 2)
        call = trace.call("cuLaunchKernel", at, draw.randint(0, 8) * US, thread)
        trace.launch(config, at + draw.randint(-2, 60) * US, length, call)
        start = at + draw.randint(0, 20) * US
        end = start + draw.randint(0, 90) * US
        call = trace.call(draw.choice(list(ROLES)), start, end - start, thread)
        kind = draw.choice(("copy", "pause", "range", "range"))
        if kind == "range":
            trace.range(draw.choice("xyz"), start, end, thread)
        else:
            memory = {"from_memory": draw.randint(1, 2), "direction": draw.randint(1, 3)}
            trace.record(kind, start + US, end + US, correlation=call, bytes=1 << 20, **memory)
    trace.run["end_ns"] = at + MS
    return trace


class Properties(Case):
    def reports(self, trace: Trace, chunk: int = 16384) -> list[dict]:
        self.trace.unlink(missing_ok=True)
        trace.save(self.trace, chunk)
        return [self.report(), self.report(None, "--range", "x")]

    def test_parts_add_up_to_the_span(self):
        for seed in range(40):
            trace = tangle(seed)
            whole, part = self.reports(trace)
            for window in windows(whole) + windows(part):
                self.assertEqual(sum(window["breakdown_ns"].values()), window["span_ns"], seed)
                self.assertGreaterEqual(min(window["breakdown_ns"].values()), 0, seed)
            for device in whole["devices"]:
                spans = [r for r in trace.records["kernel"] if r[3] == device["id"]]
                spans += [] if device["id"] else trace.records["copy"]
                true_span = max((r[1] for r in spans), default=0) - min(
                    (r[0] for r in spans), default=0
                )
                self.assertEqual(device["span_ns"], true_span, seed)
                self.assertEqual(device["process"]["span_ns"], trace.run["end_ns"], seed)

    def test_the_order_of_events_changes_nothing(self):
        for seed in range(30):
            trace = tangle(seed)
            ordered = self.reports(trace)
            for rows in trace.records.values():
                random.Random(seed).shuffle(rows)
            self.assertEqual(self.reports(trace, chunk=7), ordered, seed)

    def test_a_shift_in_time_changes_only_start_up(self):
        def unshifted(report: dict) -> dict:
            for owner in (report["program"], *report["devices"]):
                del owner["process"], owner["start_up"]
                (owner["steady_state"] or {}).pop("start_ns", None)
            for phase in report["phases"]:
                del phase["start_ns"]
            if not report["program"]["steady_state"]:
                del report["findings"], report["nothing_to_fix"]
            return report

        for seed in range(30):
            early, late = (self.reports(tangle(seed, shift)) for shift in (0, 2**50 + 1))
            self.assertEqual(unshifted(late[0]), unshifted(early[0]), seed)
            self.assertEqual(late[1]["ranges"], early[1]["ranges"], seed)
