"""Steps, phases and gaps, on simulated programs and on recordings of real ones."""

import os
import re
import unittest
from pathlib import Path

from rendering import table_after
from simulated import Run
from support import ANALYZE, OPTIONAL, ROOT, Case
from trace_builder import US

PROGRAMS = Path(os.environ.get("PROGRAMS", ROOT.parent / "shared/programs"))
LAYER = (("attention", 260), ("norm", 40), ("mlp", 500))
BACKWARD = (("mlp_backward", 900), ("norm_backward", 70), ("attention_backward", 530))
FORWARD = (("embed", 60), *LAYER * 3, ("head", 240))
TRAINING = (*FORWARD, *BACKWARD * 3, ("sgd", 300))
EVALUATION = (*FORWARD, ("top_k", 100))
PREFILL = (("embed", 90), *(("flash", 1500), ("norm", 100), ("gemm", 2400)) * 6, ("sample", 30))
DECODE = (("embed", 10), *(("paged", 110), ("norm", 10), ("gemv", 180)) * 6, ("sample", 30))


def work(kernels: tuple) -> float:
    return sum(length for _, length in kernels)


def step(run: Run, kernels: tuple, mark: str | None = None, host: float = 0) -> None:
    with run.marked(mark):
        run.host(host)
        for name, length in kernels:
            run.kernel(name, length)
        run.sync()


def training_with_evaluation(run: Run, marked: bool = False, host: float = 0) -> Run:
    """There are 72 steps of training, and 90 of evaluation in three groups."""
    for index in range(72):
        step(run, TRAINING, marked and f"train#{index}", host)
        for batch in range(30 * (index % 24 == 23)):
            step(run, EVALUATION, marked and f"validate[{batch}]")
    return run


class Phases(Case):
    def phases(self, run: Run) -> list[dict]:
        self.whole = self.report(run.save(self.trace))
        return self.whole["phases"]

    def assert_near(self, value: float, wanted: float, share: float = 0.03) -> None:
        self.assertAlmostEqual(value, wanted, delta=share * wanted)

    def assert_steps(self, phases: list[dict], *wanted: tuple[int, float], slack: int = 1) -> None:
        """Each phase has a count, within `slack`, and a median step in microseconds."""
        found = [(phase["name"], phase["steps"], phase["median_step_ns"]) for phase in phases]
        self.assertEqual(len(phases), len(wanted), found)
        for phase, (count, median) in zip(phases, wanted, strict=True):
            self.assertAlmostEqual(phase["steps"], count, delta=slack, msg=found)
            self.assertAlmostEqual(phase["median_step_ns"] / US / median, 1, delta=0.03, msg=found)


class Marked(Phases):
    def test_a_few_marked_steps_are_steps(self):
        for count in (2, 3, 4):
            run = Run(count)
            for index in range(count):
                step(run, TRAINING, f"ProfilerStep#{index + 9}", host=150)
            self.assert_steps(self.phases(run), (count, work(TRAINING) + 150), slack=0)
            self.assertEqual(self.whole["program"]["steady_state"]["steps"], count)

    def test_the_layers_of_a_marked_step_are_not_steps(self):
        run = Run()
        for batch in (7, 19, 120):
            step(run, LAYER * 40, f"step[DECODE bs={batch}]")
            run.host(300)
        self.assert_steps(self.phases(run), (3, work(LAYER) * 40 + 300), slack=0)

    def test_the_layers_of_a_single_marked_pass_are_not_steps(self):
        run = Run()
        step(run, LAYER * 28, "step[EXTEND bs=2]")
        self.assertIn([phase["steps"] for phase in self.phases(run)], ([], [1]))

    def test_the_outermost_mark_is_the_step(self):
        run = Run()
        for index in range(6):
            with run.marked(f"iteration {index}"):
                for layer in range(12):
                    step(run, LAYER, f"layer {layer}")
        self.assert_steps(self.phases(run), (6, work(LAYER) * 12 + 150), slack=0)

    def test_a_range_around_the_whole_run_is_no_step(self):
        run = Run()
        with run.marked("main"):
            for index in range(20):
                step(run, TRAINING, f"batch {index}")
        self.assert_steps(self.phases(run), (20, work(TRAINING)), slack=0)

    def test_a_marked_step_may_iterate_any_number_of_times(self):
        run, iterations = Run(), [3, 9, 4, 6, 5] * 6
        for count in iterations:
            step(run, (("stencil", 700), ("residual", 100)) * count, "solve")
        self.assert_steps(self.phases(run), (30, 5 * 800), slack=0)

    def test_phases_are_named_by_their_marks(self):
        phases = self.phases(training_with_evaluation(Run(), marked=True))
        self.assert_steps(phases, (72, work(TRAINING)), (90, work(EVALUATION)), slack=0)
        self.assertIn("train", phases[0]["name"])
        self.assertIn("validate", phases[1]["name"])
        self.assertRegex(self.markdown().split("\n## ")[0], "(?s)train.*72.*validate.*90")

    def test_marks_hold_when_the_host_runs_ahead(self):
        run = Run()
        for index in range(30):
            with run.marked(f"step {index}"):
                for name, length in TRAINING:
                    run.kernel(name, length)
        run.sync()
        self.assert_steps(self.phases(run), (30, work(TRAINING)), slack=0)

    def test_work_queued_before_the_trace_is_no_step(self):
        run = Run()
        for name, length in BACKWARD * 8:
            run.kernel(name, length, traced=False)
        for index in range(3):
            step(run, TRAINING, f"ProfilerStep#{index}")
        (phase,) = self.phases(run)
        self.assertEqual(phase["steps"], 3)
        self.assert_near(phase["step_ns"], work(TRAINING) * US)

    def test_a_kernel_stamped_before_its_call_keeps_its_range(self):
        run = Run()
        for _ in range(24):
            with run.marked("halo"):
                run.kernel("gather", 80, early=25)
            run.host(400)
        (halo,) = self.report(run.save(self.trace))["ranges"]
        self.assertEqual(halo["launches"], 24)


class Unmarked(Phases):
    def test_layers_are_not_steps(self):
        run = Run()
        for _ in range(12):
            step(run, (("embed", 60), *LAYER * 24, ("head", 240)), host=200)
        self.assert_steps(self.phases(run), (12, 24 * work(LAYER) + 550))

    def test_micro_batches_are_not_steps(self):
        run, kernels = Run(), (*(*FORWARD, *BACKWARD * 3) * 4, ("sgd", 300))
        for _ in range(20):
            step(run, kernels)
        self.assert_steps(self.phases(run), (20, work(kernels)))

    def test_work_in_every_tenth_step_does_not_make_the_step_ten_times_as_long(self):
        run = Run()
        for index in range(120):
            step(run, TRAINING + (("histogram", 120),) * (index % 10 == 4))
        self.assert_steps(self.phases(run), (120, work(TRAINING)))

    def test_training_and_evaluation_are_two_phases(self):
        phases = self.phases(training_with_evaluation(Run()))
        self.assert_steps(phases, (72, work(TRAINING)), (90, work(EVALUATION)), slack=3)
        self.assertEqual(len({phase["name"] for phase in phases} - {"", None}), 2)

    def test_prefill_and_decode_are_two_phases(self):
        run, tokens = Run(), (31, 12, 44, 25, 19, 38, 27, 14)
        for count in tokens:
            step(run, PREFILL)
            for _ in range(count):
                step(run, DECODE)
        self.assert_steps(self.phases(run), (sum(tokens), work(DECODE) + 25), (8, work(PREFILL)))

    def test_shapes_may_grow_from_step_to_step(self):
        run = Run()
        for context in range(100, 400):
            run.kernel("embed", 20)
            for _ in range(4):
                run.kernel("paged", context, blocks=context)
                run.kernel("gemv", 200)
            run.sync()
        self.assert_steps(self.phases(run), (300, 4 * (250 + 200) + 35))
        rows = table_after("Kernels", self.markdown())
        self.assertEqual(sum("paged" in row["Kernel"] for row in rows), 1)
        self.assertIn("paged", rows[0]["Kernel"])

    def test_autotuning_is_in_no_phase(self):
        run = Run()
        for candidate in "abcdefgh":
            run.load(20_000)
            for _ in range(6):
                step(run, ((f"candidate_{candidate}", 9000), ("compare_buffers", 200)))
        for _ in range(50):
            step(run, TRAINING)
        phases = self.phases(run)
        self.assert_steps(phases, (50, work(TRAINING)))
        self.assert_near(phases[0]["kernel_ns"], 50 * work(TRAINING) * US)
        self.assert_near(self.whole["program"]["start_up"]["span_ns"], 602_000 * US, 0.05)
        names = [row["Kernel"] for row in table_after("Kernels", self.markdown())]
        self.assertIn("mlp_backward", names[0])
        self.assertNotIn("candidate", " ".join(names))

    def test_a_run_in_which_nothing_repeats_has_no_phase(self):
        run = Run()
        step(run, tuple((name, 500) for name in ("parse", "sort", "join", "scan", "emit")))
        self.assertEqual(self.phases(run), [])
        self.assertIsNone(self.whole["program"]["steady_state"])


class Accounting(Phases):
    def test_the_fields_of_a_phase(self):
        run, usual = Run(), work(TRAINING) + 2500
        for index in range(100):
            step(run, TRAINING, f"step {index}", host=2500 + 5000 * (index % 10 == 5))
        (phase,) = self.phases(run)
        self.assertEqual(phase["steps"], 100)
        for field, wanted in (
            ("median_step_ns", usual),
            ("step_ns", usual + 500),
            ("p95_step_ns", usual + 5000),
            ("span_ns", 100 * (usual + 500)),
            ("kernel_ns", 100 * work(TRAINING)),
        ):
            with self.subTest(field):
                self.assert_near(phase[field], wanted * US, 0.015)
        self.assert_near(phase["serial_fraction"], 3000 / (usual + 500))
        self.assert_near(phase["amdahl_limit"], 1 / phase["serial_fraction"], 0.001)

    def test_each_phase_has_its_own_serial_fraction_and_the_largest_is_the_steady_state(self):
        training, evaluation = self.phases(training_with_evaluation(Run(), True, work(TRAINING)))
        self.assertAlmostEqual(training["serial_fraction"], 0.5, delta=0.03)
        self.assertLess(evaluation["serial_fraction"], 0.08)
        steady = self.whole["program"]["steady_state"]
        for field in ("steps", "step_ns", "span_ns", "serial_fraction", "breakdown_ns"):
            self.assertEqual(steady[field], training[field], field)

    def test_every_nanosecond_is_in_exactly_one_place(self):
        for marked in (False, True):
            run = Run()
            step(run, (("fill", 4000), ("shuffle", 7000)))
            run.host(90_000)
            start, busy = run.now, run.busy
            training_with_evaluation(run, marked, host=400)
            span, busy = run.now - start, run.busy - busy
            run.host(60_000)
            step(run, (("export", 5000),))
            phases, program = self.phases(run), self.whole["program"]
            for window in (*phases, program, program["start_up"], program["process"]):
                self.assertAlmostEqual(
                    sum(window["breakdown_ns"].values()), window["span_ns"], delta=10
                )
            spans = [phase["span_ns"] for phase in phases]
            self.assertEqual(spans, sorted(spans, reverse=True))
            self.assert_near(sum(spans), span * US, 0.015)
            self.assert_near(sum(phase["kernel_ns"] for phase in phases), busy * US, 0.015)
            self.assert_near(program["start_up"]["span_ns"], start * US, 0.1)
            for part, whole in program["process"]["breakdown_ns"].items():
                placed = sum(w["breakdown_ns"][part] for w in (*phases, program["start_up"]))
                self.assertLessEqual(placed, whole + 10, part)

    def test_a_dependent_launch_is_not_charged_for_waiting(self):
        run = Run()
        for _ in range(40):
            run.kernel("producer", 600)
            run.kernel("consumer", 200, early=550)
            run.sync()
        trace = run.trace()
        recorded = sum(end - start for start, end, *_ in trace.records["kernel"])
        self.assertEqual(self.report(trace.save(self.trace))["totals"]["kernel_ns"], recorded)
        rows = table_after("Kernels", self.markdown())
        shares = {row["Kernel"]: float(row["Time"].rstrip("%")) for row in rows}
        self.assertAlmostEqual(shares["producer"], 75, delta=1)
        self.assertAlmostEqual(shares["consumer"], 25, delta=1)


class Gaps(Phases):
    def waiting(self) -> Run:
        """In each step the GPU waits 9 ms for `planned`, and 2 ms for `scatter`."""
        run = Run()
        for _ in range(60):
            run.kernel("project", 1000)
            run.host(10_000)
            run.kernel("planned", 15)
            run.kernel("reduce", 485)
            run.host(2500)
            run.kernel("scatter", 700)
            run.sync()
        return run

    def test_idle_time_is_grouped_by_the_operation_that_ends_it(self):
        whole = self.report(self.waiting().save(self.trace))
        gaps = whole["gaps"]
        for gap, name, length in zip(gaps[:2], ("planned", "scatter"), (9000, 2000), strict=True):
            self.assertEqual((gap["next"], gap["site"]), (name, None))
            self.assertAlmostEqual(gap["count"], 60, delta=1)
            self.assert_near(gap["idle_ns"], 60 * length * US)
            self.assertTrue(gap["cause"])
        idle, totals = [gap["idle_ns"] for gap in gaps], whole["totals"]
        self.assertEqual(idle, sorted(idle, reverse=True))
        self.assertLessEqual(sum(idle), whole["program"]["process"]["span_ns"] - totals["busy_ns"])

    def test_the_answer_names_where_the_gpu_waits(self):
        self.assertIn("planned", self.markdown(self.waiting().save(self.trace)).split("\n## ")[0])

    def test_the_gaps_before_one_function_are_one_group_whatever_its_grid(self):
        run = Run()
        for context in range(50, 130):
            run.host(6000)
            run.kernel("planned", 20, blocks=context)
            step(run, LAYER)
        gap = self.report(run.save(self.trace))["gaps"][0]
        self.assertEqual(gap["next"], "planned")
        self.assert_near(gap["idle_ns"], 80 * 6000 * US)


class Sentences(Phases):
    def advice(self, run: Run, kind: str) -> str:
        self.whole = self.report(run.save(self.trace))
        return next(found["text"] for found in self.whole["findings"] if found["kind"] == kind)

    def test_reading_one_value_is_one_sync(self):
        for reads, words in ((1, r"\b(1|one) sync\b"), (3, r"\b(3|three) syncs\b")):
            run = Run()
            for _ in range(40):
                for name in ("loss", "accuracy", "norm")[:reads]:
                    run.host(700)
                    run.kernel(name, 1000)
                    run.read_value()
            self.assertRegex(self.advice(run, "sync_in_loop"), words)

    def test_the_figures_in_advice_are_the_tables(self):
        run = Run()
        for _ in range(30):
            run.host(1200)
            for _ in range(100):
                run.kernel("tiny", 1)
            step(run, (("finish", 100),))
        text = self.advice(run, "host_bound")
        share = re.search(r"\| Idle: host working .*?([\d.]+%)", self.markdown())[1]
        self.assertAlmostEqual(float(share[:-1]), 70, delta=3)
        self.assertIn(share, text)

    def test_a_huge_amdahls_limit_is_said_in_words(self):
        run = Run()
        for _ in range(20):
            run.kernel("integrate", 3_000_000)
        run.sync()
        self.assertNotRegex(self.markdown(run.save(self.trace)), r"(\d[\d,]{5,}|e\+\d+)×")
        self.assertGreater(self.report()["program"]["amdahl_limit"], 1e6)


@unittest.skipUnless(PROGRAMS.is_dir(), f"{OPTIONAL}: there are no real programs; set PROGRAMS")
class RealPrograms(Phases):
    def recorded(self, name: str) -> list[dict]:
        self.whole = self.report(PROGRAMS / f"{name}.db")
        return self.whole["phases"]

    def assert_five_requests(self, name: str) -> None:
        """Each is a prefill and 63 decode steps. The first steps are warm-up."""
        prefills, decodes = sorted(
            phase["steps"] + phase["warm_up_steps"] for phase in self.recorded(name)
        )
        self.assertEqual((prefills, decodes), (5, 315))

    def test_llama_waits_for_cudnn_to_plan_its_attention(self):
        self.assert_five_requests("llama")
        gaps = self.whole["gaps"]
        self.assertIn("cudnn", gaps[0]["next"])
        self.assert_near(sum(g["idle_ns"] for g in gaps if "cudnn" in g["next"]), 23.5e9, 0.15)
        self.assertRegex(self.markdown(PROGRAMS / "llama.db").split("\n## ")[0], "(?i)cudnn")

    def test_llama_without_cudnn_has_the_same_phases_and_passes_the_gate(self):
        self.assert_five_requests("llama-nocudnn")
        runs = PROGRAMS / "llama.db", PROGRAMS / "llama-nocudnn.db"
        self.execute(ANALYZE, "diff", "--fail-over", "5%", *runs)

    def test_resnet_trains_and_evaluates(self):
        """There are 3 steps of warm-up, 60 more, and 3 evaluations of 4 batches."""
        training, evaluation = self.recorded("resnet50")
        self.assertIn(training["steps"], range(60, 64))
        self.assert_near(training["median_step_ns"], 109e6, 0.15)
        self.assertIn(evaluation["steps"], (3, 12))

    def test_the_autotuning_of_flax_is_in_no_phase(self):
        """There are 3 steps of warm-up, and 100 more."""
        (training,) = self.recorded("flax_lm")
        self.assertIn(training["steps"], range(100, 104))
        self.assert_near(training["kernel_ns"], 2.73e9, 0.05)
