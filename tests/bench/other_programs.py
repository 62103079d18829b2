"""Checks the default mode on any programs. Usage: other_programs.py BUILD FOLDER LIST [NAME...]

Each line of LIST is a name and a command. The command runs under --timeline-only, with no option
and with --deep, unless FOLDER has that trace already. What it prints is kept beside each trace, so
that its results and timers can be compared. The status is 1 if a target is missed.
"""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

from accuracy import SAME, outcomes

MODES = {"timeline": ["--timeline-only"], "default": [], "deep": ["--deep"]}
JUDGED, WITH_STALLS, REPEATED, MOST_ADDED_SECONDS = 0.98, 0.90, 10, 5
TIMEOUT_SECONDS = 120


def record(build: Path, trace: Path, command: list[str], options: list[str]) -> None:
    began = time.monotonic()
    done = subprocess.run(
        [build / "bin/gpucollect", "-o", trace, *options, *command],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    run = {"status": done.returncode, "seconds": time.monotonic() - began}
    trace.with_suffix(".json").write_text(json.dumps(run))
    trace.with_suffix(".txt").write_text(done.stdout + done.stderr)


def load(build: Path, trace: Path) -> dict:
    analyze = [build / "bin/gpuanalyze", "--format", "json", trace]
    report = json.loads(subprocess.check_output(analyze))
    return report | json.loads(trace.with_suffix(".json").read_text())


def share_with_stalls(kernels: list[dict]) -> float | None:
    total = sum(kernel["total_ns"] for kernel in kernels)
    found = sum(kernel["total_ns"] for kernel in kernels if kernel["stalls"])
    return found / total if total else None


def judge(name: str, timeline: dict, default: dict, deep: dict) -> tuple[str, bool]:
    """A row of the table, and whether it meets the targets."""
    kernels = default["kernels"]
    if not default["totals"]["kernel_ns"]:
        return f"| {name} | – | – | – | – | – | **no kernel ran to its end** |", False
    shares = outcomes(default, deep)
    judged = 1 - shares["unknown"]
    stalls = share_with_stalls([k for k in kernels if k["launches"] >= REPEATED])
    compared = shares["same"] + shares["different"]
    same = shares["same"] / compared if compared else None
    added = default["seconds"] - timeline["seconds"]
    met = (
        judged >= JUDGED
        and (stalls is None or stalls >= WITH_STALLS)
        and (same is None or same >= SAME)
        and added <= MOST_ADDED_SECONDS
        and default["status"] == timeline["status"]
    )
    cells = ["–" if cell is None else f"{cell:.1%}" for cell in (judged, stalls, same, compared)]
    return f"| {name} | {' | '.join(cells)} | {added:.1f} | {'met' if met else '**missed**'} |", met


def main(build_name: str, folder_name: str, list_name: str, *names: str) -> int:
    build, folder = Path(build_name).resolve(), Path(folder_name)
    folder.mkdir(parents=True, exist_ok=True)
    print("| Program | Verdict | Stalls | Same budget | Compared | Added seconds | Targets |")
    print("|---|--:|--:|--:|--:|--:|---|")
    met = []
    for name, *command in filter(None, map(shlex.split, Path(list_name).read_text().splitlines())):
        if names and name not in names:
            continue
        traces = {mode: folder / f"{name}-{mode}.db" for mode in MODES}
        for mode, trace in traces.items():
            if not trace.exists():
                record(build, trace, command, MODES[mode])
        row, reached = judge(name, *(load(build, trace) for trace in traces.values()))
        print(row, flush=True)
        met.append(reached)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
