"""Short runs with sampler switches at random moments, a third of them killed at random.

Usage: soak.py BUILD RUNS PYTORCH_RUNS [FIRST_SEED]

The status is 1 if any hangs, changes its result or status, or leaves a trace that cannot be read
or is short without saying so.
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import trace_reader

SAMPLER_SWITCH = 3  # the `reason` of such a pause in a trace
TIMEOUT = 15


@dataclass
class Subject:
    """A program that prints its pid once CUDA is up, and its result about `seconds` later."""

    build: Path
    command: list
    result: str
    launches: int
    seconds: float
    environment: dict | None = None


def sampler_of(collector: int, program: int) -> int | None:
    for child in map(int, Path(f"/proc/{collector}/task/{collector}/children").read_text().split()):
        if child != program and Path(f"/proc/{child}/comm").read_text() == "gpucollect\n":
            return child
    return None


def one_run(subject: Subject, seed: int, folder: Path) -> Counter:
    chance, trace = random.Random(seed), folder / f"{seed}.db"
    victim = chance.choice(["program", "collector", "sampler", *[None] * 6])
    number = (
        chance.choice([signal.SIGKILL, signal.SIGTERM]) if victim == "program" else signal.SIGKILL
    )
    words = [subject.build / "random_scheduler/bin/gpucollect", "-o", trace, *subject.command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        words, env=subject.environment, start_new_session=True, **pipes
    ) as running:
        program = int(running.stdout.readline())
        time.sleep(chance.uniform(0, subject.seconds) if victim else 0)
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            targets = {"program": program, "collector": running.pid}
            if target := targets.get(victim) or (victim and sampler_of(running.pid, program)):
                os.kill(target, number)
        try:
            output, errors = running.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            os.killpg(running.pid, signal.SIGKILL)
            raise AssertionError(f"seed {seed} hung") from None
    about = f"seed {seed}, {victim} killed, status {running.returncode}: {output}{errors}"
    statuses = (0, -number) if victim in ("program", "collector") else (0,)
    assert (
        running.returncode in statuses and "BREACH" not in errors and "Sanitizer" not in errors
    ), about
    assert output == subject.result or (victim == "program" and running.returncode), about
    report = json.loads(
        subprocess.check_output([subject.build / "bin/gpuanalyze", "--format", "json", trace])
    )
    assert report["complete"] or running.returncode, about
    assert not report["complete"] or report["totals"]["launches"] == subject.launches, about
    if running.returncode:
        return Counter({"runs": 1, f"{victim} killed": 1})
    handed = any(
        pause["reason"] == SAMPLER_SWITCH for pause in trace_reader.records(trace, "pause")
    )
    switches = len(trace_reader.records(trace, "switch"))
    return Counter(
        {
            "runs": 1,
            "sampler killed": victim == "sampler",
            "ended by themselves": 1,
            "of those, with a sampler switch": handed,
            "switches of the counters": switches,
        }
    )


def soak(subject: Subject, runs: int, first_seed: int = 0) -> Counter:
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + runs):
            try:
                counts += one_run(subject, seed, Path(folder))
            except (AssertionError, subprocess.CalledProcessError) as fault:
                print(fault, flush=True)
                counts += Counter(runs=1, faults=1)
            if counts["runs"] % 20 == 0:
                print(f"{counts['runs']} runs, {counts['faults']} faults", flush=True)
    return counts


def medley(build: Path) -> Subject:
    return Subject(
        build, [build / "workloads/hazards", "medley"], "medley: 780, cudaSuccess\n", 900, 0.8
    )


def in_pytorch(build: Path) -> Subject:
    """Its number of launches depends on the release of PyTorch, so a first run counts them."""
    command = [sys.executable, Path(__file__).resolve().parents[1] / "workloads/medley.py"]
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.db")
        collect = [build / "bin/gpucollect", "--timeline-only", "--no-sites", "-o", trace]
        subprocess.run([*collect, *command], capture_output=True, check=True)
        launches = sum(
            row["launches"] for row in trace_reader.query(trace, "SELECT * FROM configs")
        )
    return Subject(build, command, "2.0 2000.0 100.0\n", launches, 1.5)


if __name__ == "__main__":
    build, (runs, pytorch_runs, *seed) = Path(sys.argv[1]).resolve(), map(int, sys.argv[2:])
    counts = soak(medley(build), runs, *seed)
    if pytorch_runs:
        counts += soak(in_pytorch(build), pytorch_runs, *seed)
    print("\n".join(f"{count:5} {what}" for what, count in sorted(counts.items())))
    sys.exit(int("faults" in counts))
