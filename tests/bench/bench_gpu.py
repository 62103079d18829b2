"""The cost of collecting, beside the peers. Usage: bench_gpu.py BUILD [PLAN...]

A plan is one of these. In each round every tool has one turn.
  runs:WORKLOAD:STEPS:ROUNDS[:TOOL,...]    whole runs, with all that they cost
  steps:WORKLOAD:STEPS:ROUNDS[:TOOL,...]   a few steps of processes that all stay alive. Turns so
                                           short share the machine's noise, but leave rare costs out
  fixed:ROUNDS                             short programs
Cores and usual memory are those of a run's later half.
"""

import contextlib
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from bench_peers import seconds

TRAIN = Path(__file__).resolve().parents[1] / "workloads/train.py"
PLANS = (
    "fixed:3",
    *["steps:tiny:5:150:alone,default,no_sites,light,callbacks,off_period,kineto,proton"] * 6,
    *["steps:graph:50:40:alone,default,records,callbacks,kineto"] * 2,
    "runs:train:1500:2:alone,default,no_sites,light",
    "runs:graph:60000:1:alone,default,light",
    "runs:tiny:3000:1:records,default",
)
TOOLS = "alone,default,no_sites,light,timeline,records,callbacks,off_period,kineto,proton"
SHORT_PROGRAMS = (["zoo", "long", "1"], ["zoo", "long", "20"], ["hazards", "graph"])
# By then the samplers have had their first slots, and off periods have their full length.
SETTLING_S = 8
# A program's threads stay on these. The collector's are not pinned.
PROGRAM_CPUS = set(sorted(os.sched_getaffinity(0))[-3:])


def usage_of(collector: int) -> dict[str, list[float]]:
    """CPU seconds, and peak and present megabytes, of the collector, sampler and program."""
    usage = defaultdict(lambda: [0.0, 0.0, 0.0])
    for pid in [
        collector,
        *Path(f"/proc/{collector}/task/{collector}/children").read_text().split(),
    ]:
        name, fields = Path(f"/proc/{pid}/stat").read_text().split("(", 1)[1].rsplit(")", 1)
        sizes = re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        part = {
            "gpucollect": "collector" if pid == collector else "sampler",
            "signal-monitor": "",
            "settings-server": "",
        }.get(name, "program")
        usage[part][0] += sum(map(int, fields.split()[11:13])) / os.sysconf("SC_CLK_TCK")
        for at, size in enumerate(sizes, 1):
            usage[part][at] = max(usage[part][at], int(size) / 1000)
    return usage


def start(build: Path, tool: str, job: str, folder: Path) -> subprocess.Popen[str]:
    collect = [build / "bin/gpucollect", "-o", f"{tool}.db"]
    floor = ["env", f"CUDA_INJECTION64_PATH={build}/bench/floor.so", f"FLOOR={tool}"]
    wrapper = {
        "default": collect,
        "light": [*collect, "--light"],
        "no_sites": [*collect, "--no-sites"],
        "timeline": [*collect, "--timeline-only"],
        **dict.fromkeys(("records", "callbacks", "off_period"), floor),
    }.get(tool, [])
    pin = ["taskset", "-c", ",".join(map(str, PROGRAM_CPUS))]
    peer = tool if tool in ("kineto", "proton") else "none"
    return subprocess.Popen(
        [*wrapper, *pin, sys.executable, TRAIN, peer, job],
        cwd=folder,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def run(build: Path, tool: str, job: str, folder: Path) -> dict[str, float]:
    trace, ours, history = folder / f"{tool}.db", tool in ("default", "no_sites", "light"), []
    with start(build, tool, job, folder) as running:
        alive = time.perf_counter()
        while running.poll() is None:
            with contextlib.suppress(OSError):
                if "program" in (usage := usage_of(running.pid)):
                    history.append((alive := time.perf_counter(), usage))
            time.sleep(0.02)
        median, mean = re.search(
            r"median ([\d.]+) .* mean ([\d.]+)", running.stdout.read()
        ).groups()
    figures = {"median step, ms": float(median), "mean step, ms": float(mean)}
    parts = ("program", "collector", "sampler")[: 3 if ours else 1]
    (early, before), (late, after) = history[len(history) // 2], history[len(history) * 9 // 10]
    for part in parts:
        figures[f"{part}, cores"] = (after[part][0] - before[part][0]) / (late - early)
        figures[f"{part}, peak MB"] = max(usage[part][1] for _, usage in history)
        figures[f"{part}, usual MB"] = statistics.median(
            usage[part][2] for _, usage in history[len(history) // 2 :]
        )
    if ours:
        report_s = seconds(build / "bin/gpuanalyze", trace)[0]
        figures["exit to report, s"] = time.perf_counter() - alive
        totals = json.loads(
            subprocess.check_output([build / "bin/gpuanalyze", "--format=json", trace])
        )["totals"]
        figures["launches"] = totals["launches"]
        figures["report, million launches a second"] = totals["launches"] / report_s / 1e6
        figures["held, s"] = totals["paused_ns"] / 1e9
        figures["bytes a launch"] = trace.stat().st_size / totals["launches"]
        trace.rename(
            Path(os.environ.get("KEEP_TRACES", folder), f"bench-{job.split(':')[0]}-{tool}.db")
        )
    return figures


def spread(values: list[float]) -> str:
    more = f" ({min(values):.5g} to {max(values):.5g})" if len(values) > 1 else ""
    return f"{statistics.median(values):.5g}{more}"


def whole_runs(
    build: Path, folder: Path, workload: str, steps: str, rounds: str, tools: str = TOOLS
) -> None:
    runs = defaultdict(list)
    for _ in range(int(rounds)):
        for tool in tools.split(","):
            runs[tool].append(figures := run(build, tool, f"{workload}:{steps}", folder))
            print(workload, tool, *(f"{value:.5g}" for value in figures.values()), file=sys.stderr)
    print(f"\n{workload}, {steps} steps, {rounds} rounds")
    for tool, results in runs.items():
        print(f"  {tool}")
        for name in results[0]:
            values, ratio = [result[name] for result in results], ""
            if "step" in name and "alone" in runs:
                alone = statistics.median(result[name] for result in runs["alone"])
                ratio = f", {statistics.median(values) / alone - 1:+.1%}"
            print(f"    {name}: {spread(values)}{ratio}", flush=True)


def ask(process: subprocess.Popen[str], steps: int) -> float:
    print(steps, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def steps_by_turns(
    build: Path, folder: Path, workload: str, steps: str, rounds: str, tools: str = TOOLS
) -> None:
    """The first tool is the baseline. A ratio is of two turns in the same round.

    A round must be much shorter than a light window, or too many of its turns will be traced.
    """
    names, times = tools.split(","), defaultdict(list)
    with contextlib.ExitStack() as stack:
        processes = {
            name: stack.enter_context(start(build, name, f"{workload}:asked", folder))
            for name in names
        }
        for process in processes.values():
            ask(process, int(steps))
        settled = time.monotonic() + SETTLING_S
        while time.monotonic() < settled:
            for process in processes.values():
                ask(process, int(steps))
        for _ in range(int(rounds)):
            for name in random.sample(names, len(names)):
                ask(processes[name], 3)  # Its caches have gone cold.
                times[name].append(ask(processes[name], int(steps)))
    print(f"\n{workload}, {rounds} turns of {steps} steps")
    for name in names:
        more = [ours / base - 1 for ours, base in zip(times[name], times[names[0]], strict=True)]
        low, middle, high = statistics.quantiles(more)
        print(
            f"  {name}: {statistics.median(times[name]):.4g} ms, {middle:+.1%} "
            f"(quartiles {low:+.1%} and {high:+.1%}; "
            f"in sum {sum(times[name]) / sum(times[names[0]]) - 1:+.1%})",
            flush=True,
        )


def fixed_cost(build: Path, folder: Path, rounds: str) -> None:
    for name, *arguments in SHORT_PROGRAMS:
        program = [build / "workloads" / name, *arguments]
        costs = [
            seconds(build / "bin/gpucollect", *program, cwd=folder)[0] - seconds(*program)[0]
            for _ in range(int(rounds))
        ]
        print(f"{name} {' '.join(arguments)}: {spread(costs)} s more", flush=True)


if __name__ == "__main__":
    for kind, *details in (plan.split(":") for plan in sys.argv[2:] or PLANS):
        with tempfile.TemporaryDirectory() as scratch:
            measure = {"runs": whole_runs, "steps": steps_by_turns, "fixed": fixed_cost}[kind]
            measure(Path(sys.argv[1]).resolve(), Path(scratch), *details)
