"""Seeded random programs that train or serve a model. Times are in microseconds.

A `Program` fixes the model and its habits. Each `script` of it is one run, with every random draw
already made, so that it can be played again with a change and nothing else differs.
"""

import math
import random
from collections import Counter
from typing import NamedTuple

from simulated import BYTES_PER_US, CALL, TO_DEVICE, TO_HOST, Run

LAYER = ("qkv_gemm", "attention", "softmax", "mlp_gemm", "gelu", "layer_norm", "residual_add")
# The kernels that a decode step runs in place of a prefill's.
DECODING = {"qkv_gemm": "qkv_gemv", "attention": "paged_attention", "mlp_gemm": "mlp_gemv"}
# The shape at which a function takes its usual time.
USUAL = 256
# About how many kernels a run of the usual length launches.
LAUNCHES = 2000


class Function(NamedTuple):
    """Its time follows the shape to the `power`. Its grid does too, unless that is fixed."""

    name: str
    length: float
    blocks: int
    power: float
    fixed_grid: bool


class Launch(NamedTuple):
    """The host works for `dispatch`, and then launches the kernel."""

    name: str
    length: float
    blocks: int
    dispatch: float


class Part(NamedTuple):
    """A step of the phase `name`, or the work between steps that `name` describes.

    An operation is a `Launch`, or the name of a method of `Run` followed by its arguments.
    """

    name: str
    operations: list
    is_step: bool = False
    mark: str | None = None


def play(script: list[Part]) -> tuple[Run, float]:
    """Returns the run and its cost: the time from first step to last, plus other GPU work."""
    run, steps = Run(jitter=0), [at for at, part in enumerate(script) if part.is_step]
    for at, part in enumerate(script):
        if at == steps[0]:
            start, busy_before = run.now, run.busy
        with run.marked(part.mark):
            for operation in part.operations:
                if type(operation) is Launch:
                    name, length, blocks, dispatch = operation
                    run.now += dispatch
                    run.kernel(name, length, blocks)
                else:
                    getattr(run, operation[0])(*operation[1:])
        if at == steps[-1]:
            end, busy_until = max(run.now, run.done), run.busy
    return run, end - start + busy_before + run.busy - busy_until


def between(draws: random.Random, low: float, high: float) -> float:
    """Draws a number whose logarithm is uniform."""
    return low * (high / low) ** draws.random()


class Program:
    def __init__(self, seed: int) -> None:
        self.seed, self.draws = seed, random.Random(f"program {seed}")
        draws = self.draws
        self.kind = draws.choices(
            ("training", "alternating", "requests", "decoding"), (9, 3, 6, 2)
        )[0]
        trains = self.kind in ("training", "alternating")
        chances = {
            "marked": 0.5,
            "sync": 0.6 if trains else 0.85,
            "start-up": 0.7,
            "slow first step": 0.5,
            "rare kernels": 0.35,
            "one-off": 0.2,
            "input copies": 0.4,
            "accumulation": 0.4 * (self.kind == "training"),
            "evaluation": 0.45 * trains,
            "checkpoints": 0.45 * trains,
            "random shapes": 0.35 if trains else 0.75 * (self.kind == "requests"),
            "growing shapes": 1 - trains,
        }
        self.has = {feature for feature, chance in chances.items() if draws.random() < chance}
        if "checkpoints" in self.has and draws.random() < 0.5:
            self.has.add("checkpoint copies")
        self.choose_model(trains)
        self.choose_habits()

    def __str__(self) -> str:
        return ", ".join([self.kind, self.balance, *sorted(self.has)])

    def function(self, name: str, length: float, power: float = 1) -> Function:
        fixed_grid = not power or self.draws.random() < 0.2
        return Function(name, length, self.draws.choice((128, 256, 800, 2048)), power, fixed_grid)

    def choose_model(self, trains: bool) -> None:
        draws, accumulates = self.draws, "accumulation" in self.has
        self.micro_batches = draws.randint(2, 4) if accumulates else 1
        self.typical = typical = between(draws, 30, 600)
        layers = draws.randint(2, 2 if self.micro_batches > 2 else 4 if trains else 8)
        names = ["attention", "mlp_gemm"]
        names += draws.sample([name for name in LAYER if name not in names], draws.randint(1, 2))
        layer = [
            self.function(
                name,
                typical
                * (between(draws, 0.8, 3) if name in DECODING else between(draws, 0.1, 0.6)),
                1.5 if name == "attention" else 1,
            )
            for name in sorted(names, key=LAYER.index)
        ]
        embed, head = self.function("embed", typical / 4), self.function("head_gemm", typical)
        backward = [f._replace(name=f"{f.name}_backward", length=2 * f.length) for f in layer]
        self.forward = [embed, *layer * layers, head]
        self.backward = [self.function("loss", typical / 5), *backward[::-1] * layers]
        self.optimizer = [self.function("adam", typical * between(draws, 0.5, 4), 0)]
        self.pick = [self.function("argmax", typical / 6, 0)]
        self.rare = [self.function("grad_norm" if trains else "evict_cache", typical / 3, 0)]
        critic = [
            self.function(name, typical * between(draws, 0.4, 2)) for name in ("conv", "relu")
        ]
        self.critic = [
            *critic * layers,
            self.function("hinge_loss", typical / 5),
            *[f._replace(name=f"{f.name}_backward") for f in critic[::-1]] * layers,
            self.function("rmsprop", typical, 0),
        ]
        # In a decode step only attention reads the whole context.
        self.decode = [
            Function(DECODING.get(f.name, f.name), f.length / 3, f.blocks, 1, False)
            if f.name == "attention"
            else Function(DECODING.get(f.name, f.name), f.length / 5, f.blocks // 8, 0, True)
            for f in self.forward
        ]
        micro_batch = self.forward + self.backward
        self.usual_step = micro_batch * self.micro_batches if trains else self.decode
        self.gpu_time = sum(f.length for f in self.usual_step)

    def choose_habits(self) -> None:
        draws, launches = self.draws, len(self.usual_step)
        self.balance = draws.choices(("GPU-bound", "balanced", "host-bound"), (5, 3, 2))[0]
        low, high = {"GPU-bound": (0.02, 0.2), "balanced": (0.3, 1), "host-bound": (1.2, 4)}[
            self.balance
        ]
        host_time, in_launches = self.gpu_time * between(draws, low, high), draws.uniform(0.1, 0.9)
        self.dispatch = host_time * in_launches / launches
        self.loading = host_time * (1 - in_launches)
        self.step_time = max(self.gpu_time, host_time + CALL * launches)
        self.gpu_jitter, self.host_jitter = between(draws, 0.003, 0.03), between(draws, 0.01, 0.1)
        self.steps = min(max(LAUNCHES // launches, 32), 150)
        self.wait = draws.choice(("sync", "read_value"))
        self.marks_hold_loading = draws.random() < 0.7
        self.shapes = draws.choice((range(64, 513), range(192, 321), range(64, 513, 64)))
        self.evaluate_every = self.steps // draws.randint(3, 5)
        self.evaluation_steps = draws.randint(4, 10)
        self.checkpoint_every = self.steps // draws.randint(4, 6)
        self.checkpoint_time = self.step_time * self.checkpoint_every * between(draws, 0.02, 0.12)
        self.rare_is_regular = draws.random() < 0.5
        self.first_step_time = self.step_time * between(draws, 1, 8)
        self.start_up_time = self.step_time * self.steps * between(draws, 0.05, 3)
        self.one_off_time = self.gpu_time * self.steps * between(draws, 0.005, 0.08)
        self.one_off_place = draws.choice((0, draws.uniform(0.2, 0.8), 1))
        self.tuned = [between(draws, 0.5, 3) * self.typical for _ in range(draws.randint(0, 8))]

    def script(self, run: str, length: float = 1) -> list[Part]:
        """The run of that name, with `length` times the usual number of steps."""
        return Writer(self, run).write(round(self.steps * length))

    def right_counts(self, script: list[Part]) -> list[list[int]]:
        """The ways in which a report may count each phase's steps, each in rising order."""
        counts = Counter(part.name for part in script if part.is_step)
        ways = [sorted(counts.values())]
        if self.kind == "alternating" and "marked" not in self.has:
            # Without marks, two steps that always follow each other are as well one step.
            del counts["critic"]
            ways.append(sorted(counts.values()))
        return ways


class Writer:
    """Makes the random draws of one run of a program."""

    def __init__(self, program: Program, run: str) -> None:
        self.program, self.has, self.parts = program, program.has, []
        self.draws = random.Random(f"run {run} of {program.seed}")
        # A whole run is a little faster or slower than the next, and more so on the host.
        self.gpu_speed, self.host_speed = self.draws.gauss(1, 0.003), self.draws.gauss(1, 0.006)
        self.steps = 0

    def host_time(self, length: float) -> float:
        return length * self.host_speed * self.draws.gauss(1, self.program.host_jitter)

    def launches(self, functions: list[Function], shape: int = USUAL) -> list[Launch]:
        gauss, size, jitter = self.draws.gauss, shape / USUAL, self.program.gpu_jitter
        dispatch = self.host_time(self.program.dispatch)
        return [
            Launch(
                name,
                (2 + length * size**power) * gauss(self.gpu_speed, jitter),
                blocks if fixed_grid else math.ceil(blocks * size),
                dispatch,
            )
            for name, length, blocks, power, fixed_grid in functions
        ]

    def once(self, name: str, length: float) -> list:
        return [*self.launches([Function(name, length, 800, 0, True)]), ("sync",)]

    def shape(self) -> int:
        return self.draws.choice(self.program.shapes) if "random shapes" in self.has else USUAL

    def step(self, phase: str, mark: str, work: list, waits: bool = False) -> None:
        program = self.program
        operations = [("host", self.host_time(program.loading))]
        if "marked" in self.has and not program.marks_hold_loading:
            self.parts.append(Part("loading", operations))
            operations = []
        if "input copies" in self.has:
            operations.append(("copy", round(program.typical * BYTES_PER_US / 8), TO_DEVICE))
        if not self.steps and "slow first step" in self.has:
            # Each function is loaded as it is first launched.
            unloaded = {launch.name for launch in work}
            each = program.first_step_time * self.draws.uniform(0.85, 1.15) / len(unloaded)
            for launch in work:
                operations += [("load", each)] * (launch.name in unloaded) + [launch]
                unloaded.discard(launch.name)
        else:
            operations += work
        if waits or "sync" in self.has:
            operations.append((program.wait,))
        self.parts.append(Part(phase, operations, True, mark if "marked" in self.has else None))
        self.steps += 1

    def rare(self, index: int) -> list[Launch]:
        due = index % 10 == 9 if self.program.rare_is_regular else self.draws.random() < 0.06
        return self.launches(self.program.rare) if due and "rare kernels" in self.has else []

    def train(self, count: int) -> None:
        program = self.program
        for index in range(count):
            if program.kind == "alternating":
                self.step("critic", f"critic {index}", self.launches(program.critic, self.shape()))
            work = []
            for _ in range(program.micro_batches):
                work += self.launches(program.forward + program.backward, self.shape())
            work += self.rare(index) + self.launches(program.optimizer)
            self.step("training", f"train_step#{index}", work)
            if "evaluation" in self.has and (index + 1) % program.evaluate_every == 0:
                for batch in range(program.evaluation_steps):
                    work = self.launches(program.forward + program.pick, self.shape())
                    self.step("evaluation", f"evaluate[batch={batch}]", work, waits=True)
            if "checkpoints" in self.has and (index + 1) % program.checkpoint_every == 0:
                size = round(program.checkpoint_time * BYTES_PER_US / 16)
                copies = [("copy", size, TO_HOST)] * 4 * ("checkpoint copies" in self.has)
                pause = ("host", self.host_time(program.checkpoint_time))
                self.parts.append(Part("checkpoint", [("sync",), *copies, pause]))

    def decode(self, context: int, count: int) -> None:
        for length in range(context, context + count):
            work = self.launches(self.program.decode + self.program.pick, length)
            self.step("decode", f"step[DECODE len={length}]", work + self.rare(self.steps))

    def serve(self, count: int) -> None:
        for _ in range(max(count // 9, 3)):
            prompt = self.shape()
            work = self.launches(self.program.forward + self.program.pick, prompt)
            self.step("prefill", f"step[PREFILL len={prompt}]", work)
            self.decode(prompt, self.draws.randint(3, 16))
            self.parts.append(Part("reply", [("read_value",)]))

    def start_up(self) -> Part:
        program, operations = self.program, []
        for name in ("fill_zeros", "init_normal", "cast_weights"):
            pause = program.start_up_time / 3 * self.draws.uniform(0.6, 1.4)
            operations += [*self.once(name, program.typical), ("host", pause)]
        for candidate, length in enumerate(program.tuned):
            operations.append(("load", self.host_time(program.step_time)))
            for _ in range(3):
                operations += self.once(f"gemm_candidate_{'abcdefgh'[candidate]}", length)
        return Part("start-up", operations)

    def write(self, count: int) -> list[Part]:
        program = self.program
        if program.kind == "requests":
            self.serve(count)
        elif program.kind == "decoding":
            self.decode(USUAL // 2, count)
        else:
            self.train(count)
        if "one-off" in self.has:
            one_off = Part("one-off", self.once("build_index", program.one_off_time))
            self.parts.insert(round(program.one_off_place * len(self.parts)), one_off)
        start_up = [self.start_up()] if "start-up" in self.has else []
        return [*start_up, *self.parts, Part("end", [("sync",)])]
