"""Tries the gate on seeded random programs, each against an unchanged run and a slower one.

The target is that no unchanged pair fails, no pair that is 10% slower passes, and at most 5% of
the pairs are unjudged. The exit status is 1 if it is missed.
"""

import argparse
import functools
import json
import math
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

# The support modules want to know of a build, although this driver is given its analyzer.
os.environ.setdefault("GPUCOLLECT_TEST_BUILD", "build")
sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from random_programs import Launch, Part, Program, between, play  # noqa: E402

OUTCOMES = ("passed", "failed", "unjudged", "crashed")
MOST_UNJUDGED = 0.05


class Slowdown:
    """One place for extra time, chosen at random. `apply` puts more there as its strength grows."""

    KINDS = (
        "all kernels",
        "one function",
        "one phase",
        "new kernel",
        "more launches",
        "host work",
        "checkpoints",
        "second half",
        "last steps",
        "one-off work",
    )

    def __init__(self, program: Program, base: list[Part], draws: random.Random) -> None:
        steps = [part for part in base if part.is_step]
        phases = sorted({step.name for step in steps})
        # The two kinds that need a feature are chosen more often where a program has it.
        weights = {
            "one phase": 2 * (len(phases) > 1),
            "checkpoints": 4 * ("checkpoints" in program.has),
        }
        self.kind = draws.choices(self.KINDS, [weights.get(kind, 1) for kind in self.KINDS])[0]
        times = Counter()
        for step in steps:
            for operation in step.operations:
                if type(operation) is Launch and operation.name != program.rare[0].name:
                    times[operation.name] += operation.length
        heaviest = [
            name for name, _ in times.most_common(4 if self.kind == "more launches" else None)
        ]
        self.function, self.phase = draws.choice(heaviest), draws.choice(phases)
        self.on_host = self.kind == "host work" or (
            self.kind in ("one phase", "second half", "last steps") and draws.random() < 0.5
        )
        self.first_share = {"second half": 0.5, "last steps": draws.uniform(0.8, 0.95)}.get(
            self.kind, 0
        )
        self.program = program

    def __str__(self) -> str:
        place = "host" if self.on_host else "kernels"
        details = dict.fromkeys(("one function", "more launches"), self.function)
        details |= {
            "one phase": f"{self.phase}, {place}",
            "second half": place,
            "last steps": place,
        }
        return self.kind + (f" ({details[self.kind]})" if self.kind in details else "")

    def apply(self, script: list[Part], strength: float) -> list[Part]:
        script, program = list(script), self.program
        if self.kind == "one-off work":
            extra = strength * program.step_time * program.steps
            at = next((at for at, part in enumerate(script) if part.name == "one-off"), None)
            if at is None:
                at = round(program.one_off_place * len(script))
                script.insert(at, Part("one-off", [Launch("build_index", 0, 800, 0), ("sync",)]))
            launch, sync = script[at].operations
            script[at] = Part("one-off", [launch._replace(length=launch.length + extra), sync])
        elif self.kind == "checkpoints":
            for at, part in enumerate(script):
                if part.name == "checkpoint":
                    *saving, (_, pause) = part.operations
                    script[at] = Part(part.name, [*saving, ("host", pause * (1 + strength))])
        else:
            steps = [at for at, part in enumerate(script) if part.is_step]
            for at in steps[min(int(self.first_share * len(steps)), len(steps) - 2) :]:
                step = script[at]
                if self.kind != "one phase" or step.name == self.phase:
                    script[at] = step._replace(operations=self.slower(step.operations, strength))
        return script

    def slower(self, operations: list, strength: float) -> list:
        extra, operations = strength * self.program.step_time, list(operations)
        if self.on_host:
            return [("host", extra), *operations]
        chosen = [at for at, operation in enumerate(operations) if type(operation) is Launch]
        if self.kind in ("one function", "more launches"):
            chosen = [at for at in chosen if operations[at].name == self.function]
        if self.kind == "new kernel":
            operations.insert(chosen[-1], Launch("check_finite", extra, 800, 0))
        elif self.kind == "more launches":
            # The strength is the number of extra launches in a step, which the others share out.
            for rank, at in enumerate(reversed(chosen)):
                operations[at:at] = [operations[at]] * ((int(strength) + rank) // len(chosen))
        else:
            for at in chosen:
                name, length, blocks, dispatch = operations[at]
                operations[at] = Launch(name, length * (1 + strength), blocks, dispatch)
        return operations

    def calibrate(self, script: list[Part], cost: float, least: float = 0) -> tuple[float, float]:
        """Finds a strength from `least` up that adds just over 10%. Returns it and what it adds."""
        whole = self.kind == "more launches"
        low, low_growth, high, high_growth = 0, 0, math.inf, 0
        strength = least or (1 if whole else 0.105)
        for attempt in range(60):
            growth = play(self.apply(script, strength))[1] / cost - 1
            if growth >= 0.1:
                high, high_growth = strength, growth
            else:
                low, low_growth = strength, growth
            if high == least or 0.1 <= high_growth <= 0.11 or (whole and high - low <= 1):
                break
            if high == math.inf:
                strength *= min(0.105 / max(growth, 1e-9), 8)
            elif attempt % 3 == 2:
                # Interpolation alone crawls where the queue hides the first part of the change.
                strength = (low + high) / 2
            else:
                strength = low + (high - low) * (0.105 - low_growth) / (high_growth - low_growth)
            if whole:
                strength = min(math.ceil(strength), high - 1)
        assert high_growth >= 0.1, f"{self} cannot slow down program {self.program.seed}"
        return high, high_growth


class Trial:
    """Three runs of one program: `base`, `unchanged`, and `slower` by `growth` for BASE's work."""

    def __init__(self, seed: int) -> None:
        self.program = program = Program(seed)
        draws, base = random.Random(f"trial {seed}"), program.script("base")
        self.slowdown = slowdown = Slowdown(program, base, draws)
        self.lengths = [between(draws, 0.5, 2) if draws.random() < 0.5 else 1 for _ in range(2)]
        if program.kind == "decoding" and slowdown.first_share:
            # The late steps of a generation of another length would not be BASE's work.
            self.lengths[1] = 1
        self.right_counts = program.right_counts(base)
        self.base, cost = play(base)
        self.unchanged = play(program.script("unchanged", self.lengths[0]))[0]
        slower = program.script("slower", self.lengths[1])
        strength, self.growth = slowdown.calibrate(base, cost)
        if slowdown.kind != "one-off work":
            # The slower run must show the 10% too, although its draws and its length differ.
            needed, _ = slowdown.calibrate(slower, play(slower)[1], strength)
            if needed > strength:
                strength, self.growth = slowdown.calibrate(base, cost, needed)
        self.slower = play(slowdown.apply(slower, strength))[0]


class Pair(NamedTuple):
    kind: str
    outcome: str
    description: str

    @property
    def right(self) -> bool:
        return self.outcome == ("passed" if self.kind == "unchanged" else "failed")


def analyze(*words: object) -> subprocess.CompletedProcess:
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)


def step_counts(analyzer: Path, trace: Path) -> list[int]:
    done = analyze(analyzer, "--format", "json", trace)
    phases = json.loads(done.stdout).get("phases") if done.returncode == 0 else None
    return sorted(phase["steps"] for phase in phases or [])


def counts_agree(found: list[int], right: list[int]) -> bool:
    """A count may be off by a tenth, or by the one step that start-up can take."""
    return len(found) == len(right) and all(
        abs(a - b) <= max(b / 10, 1) for a, b in zip(found, right, strict=True)
    )


def try_gate(analyzer: Path, trial: Trial, folder: Path) -> list[Pair]:
    """Saves the three runs in the folder, and returns the unchanged pair and the slower one."""
    base, pairs = trial.base.save(folder / "base.db"), []
    slower = f"{trial.slowdown} +{trial.growth:.1%}"
    for name, run, kind, change, length in (
        ("unchanged.db", trial.unchanged, "unchanged", "unchanged", trial.lengths[0]),
        ("slower.db", trial.slower, trial.slowdown.kind, slower, trial.lengths[1]),
    ):
        done = analyze(analyzer, "diff", "--fail-over", "5%", base, run.save(folder / name))
        sound = done.returncode in (0, 1, 2) and not re.search(
            "Sanitizer|runtime error", done.stderr
        )
        outcome = OUTCOMES[done.returncode] if sound else "crashed"
        description = (
            f"seed {trial.program.seed}: {change}, length {length:.2f}: "
            f"{outcome} (status {done.returncode}) [{trial.program}]"
        )
        pairs.append(Pair(kind, outcome, description))
    return pairs


def try_seed(analyzer: Path, keep: Path | None, seed: int) -> tuple[list[Pair], bool, str]:
    """Returns both pairs, whether BASE's report has the right phases, and what it has."""
    trial = Trial(seed)
    with tempfile.TemporaryDirectory(prefix="gate sweep ") as scratch:
        folder = keep or Path(scratch)
        pairs = try_gate(analyzer, trial, folder)
        found = step_counts(analyzer, folder / "base.db")
    right = any(counts_agree(found, counts) for counts in trial.right_counts)
    wanted = " or ".join(map(str, trial.right_counts))
    return pairs, right, f"seed {seed}: phases of {found} steps, for {wanted} [{trial.program}]"


def summarize(pairs: list[Pair]) -> bool:
    """Prints the outcomes by kind, and returns whether the target is met."""
    by_kind = defaultdict(Counter)
    for pair in pairs:
        by_kind[pair.kind][pair.outcome] += 1
    print(f"\n{'':14}" + "".join(f"{outcome:>10}" for outcome in OUTCOMES))
    for kind in sorted(by_kind, key=lambda kind: (kind != "unchanged", kind)):
        print(f"{kind:14}" + "".join(f"{by_kind[kind][outcome]:10}" for outcome in OUTCOMES))
    missed = Counter(pair.outcome for pair in pairs if not pair.right)
    print(
        f"\nOf {len(pairs)} pairs: {missed['failed']} unchanged failed, {missed['passed']} slower "
        f"passed, {missed['unjudged']} unjudged ({missed['unjudged'] / len(pairs):.1%}), "
        f"{missed['crashed']} crashed."
    )
    return missed.keys() <= {"unjudged"} and missed["unjudged"] <= MOST_UNJUDGED * len(pairs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("analyzer", metavar="GPUANALYZE", type=Path)
    parser.add_argument("count", metavar="COUNT", type=int, nargs="?", default=500)
    parser.add_argument("first", metavar="FIRST_SEED", type=int, nargs="?", default=0)
    parser.add_argument(
        "--keep",
        metavar="FOLDER",
        type=Path,
        help="keep base.db, unchanged.db and slower.db there; COUNT must be 1",
    )
    parser.add_argument("--phases", action="store_true", help="list the wrong phases too")
    options = parser.parse_args()
    if options.count < 1 or (options.keep and options.count != 1):
        parser.error("COUNT must be 1 with --keep, and otherwise at least 1")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    work = functools.partial(try_seed, options.analyzer.resolve(), options.keep)
    seeds, pairs, right_phases = range(options.first, options.first + options.count), [], 0
    with multiprocessing.Pool(2) as pool:
        for both, right, phases in pool.imap(work, seeds):
            pairs += both
            right_phases += right
            for pair in both:
                if options.keep or not pair.right:
                    print(pair.description, flush=True)
            if options.keep or (options.phases and not right):
                print(phases, flush=True)
    met = summarize(pairs)
    print(f"The phases and their step counts are right in {right_phases} of {len(seeds)} reports.")
    print(f"The target is {'met' if met else 'missed'}.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
