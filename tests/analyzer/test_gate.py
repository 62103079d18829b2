"""The gate on simulated programs with phases: would BASE's work cost over 5% more under NEW?"""

import itertools
import json
from collections.abc import Callable

import gate_sweep
from simulated import TO_HOST, Run
from support import ANALYZE, Case

PASSES, FAILS, UNJUDGED = 0, 1, 2
FORWARD = (("lookup", 70), *(("conv", 620), ("norm", 130), ("relu", 60)) * 3, ("logits", 200))
BACKWARD = (("relu_backward", 80), ("norm_backward", 210), ("conv_backward", 1210)) * 3
# A step of these takes 7.6 ms.
TRAINING = (*FORWARD, *BACKWARD, ("momentum", 400))


def step(run: Run, kernels: tuple, scale: float = 1, mark: str | None = None) -> None:
    with run.marked(mark):
        run.host(80)
        for name, length in kernels:
            run.kernel(name, length * scale)
        run.sync()


def loop(
    seed: int,
    kernels: tuple = TRAINING,
    steps: int = 48,
    marked: bool = False,
    before: Callable[[Run, int], object] = lambda run, index: None,
) -> Run:
    """Each step follows a call of `before` with its index."""
    run = Run(seed)
    for index in range(steps):
        before(run, index)
        step(run, kernels, mark=marked and f"iteration#{index}")
    return run


def evaluating(seed: int, steps: int, train: float = 1, test: float = 1, every: int = 15) -> Run:
    run = Run(seed)
    for index in range(steps):
        step(run, TRAINING + (("log_norms", 40),) * (index % 10 == 3), train)
        for _ in range(12 * (index % every == every - 1)):
            step(run, (*FORWARD, ("count_hits", 50)), test)
    return run


def serving(seed: int, tokens: range, prefill: float = 1, marked: bool = False) -> Run:
    run = Run(seed)
    for request in range(9):
        kernels = (("lookup", 40), *(("flash", 700), ("gemm", 1100)) * 4, ("pick", 20))
        step(run, kernels, prefill, marked and f"step[EXTEND id={request}]")
        for token in range(run.random.choice(tokens)):
            kernels = (("lookup", 10), *(("paged", 90), ("gemv", 140)) * 4, ("pick", 20))
            step(run, kernels, mark=marked and f"step[DECODE n={token}]")
    return run


def shaped(seed: int, lengths: range, scale: float = 1) -> Run:
    """Each step draws a length, which the grids and times of all but the optimizer follow."""
    run = Run(seed)
    for _ in range(90):
        length = run.random.choice(lengths)
        for name, each in (("project", 7), ("attend", 3), ("project_backward", 13)):
            run.kernel(name, each * length * scale, blocks=3 * length)
        run.kernel("momentum", 400)
        run.sync()
    return run


class Gate(Case):
    def gate(self, base: Run, new: Run, *statuses: int) -> dict:
        paths = base.save(self.folder / "base.db"), new.save(self.folder / "new.db")
        words = ANALYZE, "diff", "--fail-over", "5%", "--format", "json", *paths
        done = self.execute(*words, status=None)
        self.assertIn(done.returncode, statuses, done.stderr)
        result = json.loads(done.stdout)
        outcome = ("passed", "failed", "unjudged")[done.returncode]
        self.assertEqual(result["gate"]["outcome"], outcome)
        self.failing = [
            kernel["short_name"] for kernel in result["kernels"] if kernel["fails_gate"]
        ]
        return result


class Lengths(Gate):
    def test_runs_of_unequal_length_pass(self):
        for base, new in ((45, 100), (100, 45)):
            result = self.gate(evaluating(1, base), evaluating(2, new), PASSES)
            self.assertAlmostEqual(result["time"]["change"], 0, delta=0.01)

    def test_slower_kernels_in_a_shorter_run_fail(self):
        result = self.gate(evaluating(1, 90), evaluating(2, 45, 1.3, 1.3), FAILS)
        self.assertAlmostEqual(result["time"]["change"], 0.3, delta=0.02)

    def test_another_mixture_of_the_same_steps_passes(self):
        self.gate(evaluating(1, 60, every=20), evaluating(2, 60, every=12), PASSES)
        for marked in (False, True):
            few, many = (serving(1, tokens, 1, marked) for tokens in (range(4, 12), range(15, 40)))
            self.gate(few, many, PASSES)
            self.gate(many, few, PASSES)

    def test_another_mixture_does_not_hide_a_slower_phase(self):
        for marked in (False, True):
            base = serving(1, range(8, 20), 1, marked)
            self.gate(base, serving(2, range(25, 40), 2, marked), FAILS)

    def test_a_phase_with_a_tenth_of_the_time_is_gated_by_itself(self):
        """Evaluation is 22% of the time, so the whole grows by only 2.6%."""
        self.gate(evaluating(1, 60), evaluating(2, 60, test=1.12), FAILS)


class Pauses(Gate):
    def stalled(self, seed: int, stall: Callable[[int], float], marked: bool) -> Run:
        return loop(seed, marked=marked, before=lambda run, index: run.host(stall(index)))

    def check(self, base: Callable[[int], float], new: Callable[[int], float], status: int) -> None:
        for marked in (False, True):
            with self.subTest(marked=marked):
                self.gate(self.stalled(1, base, marked), self.stalled(2, new, marked), status)

    def test_slower_checkpoints_fail(self):
        self.check(lambda i: 3000 * (i % 12 == 7), lambda i: 20_000 * (i % 12 == 7), FAILS)

    def test_the_same_checkpoints_pass(self):
        self.check(lambda i: 50_000 * (i % 12 == 7), lambda i: 50_000 * (i % 12 == 3), PASSES)

    def test_a_slow_second_half_fails(self):
        self.check(lambda i: 0, lambda i: 2000 * (i >= 24), FAILS)

    def test_slow_last_steps_fail(self):
        self.check(lambda i: 0, lambda i: 38_000 * (i >= 43), FAILS)

    def test_the_irregularity_of_new_does_not_excuse_it(self):
        self.check(lambda i: 0, lambda i: 120_000 * (i in (5, 6, 31)), FAILS)

    def test_larger_checkpoint_copies_fail(self):
        def saving(seed: int, size: int) -> Run:
            return loop(seed, before=lambda run, i: i % 12 == 7 and run.copy(size, TO_HOST))

        self.gate(saving(1, 40_000_000), saving(2, 400_000_000), FAILS)

    def test_start_up_on_the_host_is_not_gated(self):
        def starting(seed: int, length: float) -> Run:
            def start(run: Run) -> None:
                step(run, (("fill", 300),))
                run.host(length)

            return loop(seed, before=lambda run, index: index or start(run))

        self.gate(starting(1, 50_000), starting(2, 2_000_000), PASSES)

    def test_host_work_that_the_queue_hides_passes(self):
        def queued(seed: int, host: float) -> Run:
            run = Run(seed)
            for _ in range(48):
                run.host(host)
                for name, length in TRAINING:
                    run.kernel(name, length)
            run.sync()
            return run

        self.gate(queued(1, 100), queued(2, 5000), PASSES)
        self.gate(queued(1, 100), queued(2, 9000), FAILS)


class OneOffWork(Gate):
    def indexing(self, seed: int, length: float, at: int, steps: int = 48) -> Run:
        work = (("build_tree", length),)
        return loop(seed, steps=steps, before=lambda run, index: index == at and step(run, work))

    def test_a_slower_one_off_kernel_fails(self):
        for at in (0, 20):
            self.gate(self.indexing(1, 15_000, at), self.indexing(2, 70_000, at), FAILS)

    def test_a_longer_run_does_not_dilute_it(self):
        self.gate(self.indexing(1, 15_000, 0), self.indexing(2, 60_000, 0, steps=150), FAILS)

    def test_a_shorter_run_does_not_magnify_it(self):
        self.gate(self.indexing(1, 200_000, 0), self.indexing(2, 200_000, 0, steps=20), PASSES)

    def test_work_queued_before_the_trace_passes(self):
        def backlog(run: Run, index: int) -> None:
            for name, length in BACKWARD * 3 * (index == 0):
                run.kernel(name, length, traced=False)

        plain, late = loop(1, steps=3, marked=True), loop(2, steps=3, marked=True, before=backlog)
        self.gate(plain, late, PASSES)


class MarkedSteps(Gate):
    def solving(self, seed: int, iterations: tuple[int, ...], steps: int) -> Run:
        run = Run(seed)
        for _ in range(steps):
            with run.marked("time step"):
                for _ in range(run.random.choice(iterations)):
                    step(run, (("smooth", 640), ("restrict", 90), ("residual", 170)))
        return run

    def test_more_iterations_in_a_step_fail(self):
        self.gate(self.solving(1, (2,), 40), self.solving(2, (2, 3), 40), FAILS)
        self.gate(self.solving(1, (12,), 3), self.solving(2, (18,), 3), FAILS)

    def test_more_steps_of_the_same_iterations_pass(self):
        self.gate(self.solving(1, (12,), 3), self.solving(2, (12,), 7), PASSES)

    def test_more_layers_in_a_single_pass_fail(self):
        layer = (("flash", 350), ("gemm", 800))
        base, same, deeper = (loop(n, layer * (n // 2), 1, True) for n in (48, 49, 60))
        self.gate(base, same, PASSES)
        self.gate(base, deeper, FAILS)


class Functions(Gate):
    def test_many_small_kernels_that_grow_behind_a_slow_host_fail(self):
        def played(seed: int, length: float) -> Run:
            run = Run(seed)
            for _, letters in itertools.product(range(30), itertools.product("abcdef", repeat=2)):
                run.host(25)
                run.kernel("op_" + "".join(letters), length)
            return run

        result = self.gate(played(1, 9), played(2, 15), FAILS)
        self.assertFalse(result["gate"]["time_fails"])

    def test_a_slower_function_is_named(self):
        slower = tuple(
            (name, length * (1.15 if name == "conv" else 1)) for name, length in TRAINING
        )
        self.gate(loop(1), loop(2, slower, 70), FAILS)
        self.assertEqual(self.failing, ["conv"])

    def test_work_that_only_moved_to_another_function_passes(self):
        def tiled(wide: int) -> tuple:
            return (("wide", 400),) * wide + (("tall", 400),) * (10 - wide) + (("update", 700),)

        self.gate(loop(1, tiled(4)), loop(2, tiled(6)), PASSES)

    def test_a_much_faster_step_passes_although_its_kernels_take_longer(self):
        base = loop(1, (("gemm", 1200), ("fused", 150)), before=lambda run, _: run.host(7000))
        result = self.gate(base, loop(2, (("gemm", 1200), ("unfused", 500))), PASSES)
        self.assertAlmostEqual(result["time"]["change"], -0.79, delta=0.02)

    def test_a_dependent_launch_is_charged_for_its_work_and_not_for_waiting(self):
        def played(seed: int, early: float, length: float) -> Run:
            run = Run(seed)
            for _ in range(40):
                run.kernel("first", 700)
                run.kernel("second", length, early=early)
                run.sync()
            return run

        self.gate(played(1, 0, 150), played(2, 620, 150), PASSES)
        self.gate(played(1, 620, 150), played(2, 620, 180), FAILS)
        self.assertEqual(self.failing, ["second"])


class Shapes(Gate):
    def test_random_lengths_never_fail(self):
        runs = [shaped(seed, range(40, 700)) for seed in range(4)]
        for base, new in itertools.permutations(runs, 2):
            self.gate(base, new, PASSES, UNJUDGED)

    def test_like_launches_are_compared_with_like(self):
        short, long = range(64, 321, 32), range(128, 449, 32)
        self.gate(shaped(1, short), shaped(2, long), PASSES, UNJUDGED)
        self.gate(shaped(1, long), shaped(2, short, 1.2), FAILS, UNJUDGED)
        self.gate(shaped(1, short), shaped(2, short), PASSES)
        self.gate(shaped(1, short), shaped(2, short, 1.12), FAILS)

    def test_slower_launches_never_pass_for_being_smaller(self):
        self.gate(shaped(1, range(500, 700)), shaped(2, range(40, 90), 1.5), FAILS, UNJUDGED)


class RandomPrograms(Case):
    def test_the_first_seeds_of_the_sweep(self):
        pairs = []
        for seed in range(25):
            pairs += gate_sweep.try_gate(ANALYZE, gate_sweep.Trial(seed), self.folder)
        missed = [pair for pair in pairs if not pair.right]
        self.assertEqual([pair.description for pair in missed if pair.outcome != "unjudged"], [])
        self.assertLessEqual(len(missed), gate_sweep.MOST_UNJUDGED * len(pairs), missed)
