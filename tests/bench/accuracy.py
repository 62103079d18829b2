"""Compares sampled recordings with deep ones. Usage: accuracy.py BUILD FOLDER [WORKLOAD...]

A trace that is in FOLDER already is not recorded again. The status is 1 if a target is missed.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from known_work import PLANTED, TOLERANCES, byte_errors, flop_errors, planted_line

TRAIN = [sys.executable, str(Path(__file__).resolve().parents[1] / "workloads/train.py"), "none"]
WORKLOADS = {
    "zoo": ["zoo", "long", "20"],
    "zoo-short": ["zoo", "short", "2000"],
    "gpt2-train": [*TRAIN, "train:100"],
    "gpt2-graph": [*TRAIN, "graph:2000"],
    "conv": [*TRAIN, "conv:100"],
    "streams": ["hard", "streams"],
    "pairs": ["hard", "pairs"],
    "varied": ["hard", "varied"],
    "libraries": ["libraries"],
}
LONG_RUNS = {"gpt2-train": "train:300", "gpt2-graph": "graph:16000", "conv": "conv:800"}
SAME, JUDGED, POINTS, LONG_NS = 0.98, 0.95, 3, 20_000


def report(build: Path, trace: Path, command: list[str], *options: str) -> dict:
    if not trace.exists():
        program = [build / "workloads" / command[0], *command[1:]]
        collect = [build / "bin/gpucollect", "--require-counters", "-o", trace, *options]
        subprocess.run([*collect, *program], check=True, stdout=sys.stderr)
    return json.loads(
        subprocess.check_output([build / "bin/gpuanalyze", "--format", "json", trace])
    )


def identity(kernel: dict) -> str:
    return str([kernel[field] for field in ("name", "grid", "block", "shared_bytes")])


def counterpart(band: dict, deep: dict | None) -> dict | None:
    """The exact duration cluster of the deep run that holds the same launches."""
    if not deep or not deep["bands"]:
        return None
    nearest = min(deep["bands"], key=lambda other: abs(other["median_ns"] - band["median_ns"]))
    return nearest if nearest["basis"] == "exact" else None


def outcome(band: dict, exact: dict | None) -> str:
    if band["budget"] == "unknown":
        return "unknown"
    if band["grouped"]:
        return "group"
    if not exact:
        return "unreplayed"
    if band["near_tie"] or exact["near_tie"]:
        return "tie"
    return "same" if band["budget"] == exact["budget"] else "different"


def pair_bands(default: dict, deep: dict) -> Iterator[tuple[dict, dict, dict, dict | None, float]]:
    """Each kernel and its twin in the deep run, with each of its bands and that band's exact twin.

    The last value is the band's share of the default run's kernel time."""
    replayed = {identity(kernel): kernel for kernel in deep["kernels"]}
    for kernel in default["kernels"]:
        twin = replayed.get(identity(kernel))
        for band in kernel["bands"]:
            weight = band["time_share"] * kernel["total_ns"] / default["totals"]["kernel_ns"]
            yield kernel, twin, band, counterpart(band, twin), weight


def outcomes(default: dict, deep: dict) -> Counter[str]:
    shares: Counter[str] = Counter()
    for _, _, band, exact, weight in pair_bands(default, deep):
        shares[outcome(band, exact)] += weight
    return shares


def compare(name: str, default: dict, deep: dict) -> tuple[str, bool]:
    """A row of the table, and whether it meets the targets."""
    shares = outcomes(default, deep)
    errors: Counter[str] = Counter()
    for kernel, twin, band, exact, weight in pair_bands(default, deep):
        if exact and band["median_ns"] > LONG_NS and band["uncertainty"] is not None:
            errors["weight"] += weight
            # A replay runs alone, so beside others a kernel spreads the same work over longer.
            stretch = 1.0
            if kernel["overlapped"] >= 0.5:
                stretch = band["median_ns"] / twin["replay"]["duration_ns"]
            for unit in ("dram", "sm"):
                errors[unit] += weight * abs(
                    stretch * band["throughput"][unit] - exact["throughput"][unit]
                )
    compared = shares["same"] + shares["different"]
    same = shares["same"] / compared if compared else None
    points = [100 * errors[unit] / errors["weight"] for unit in ("dram", "sm") if errors["weight"]]
    cells = [same, 1 - shares["unknown"], shares["tie"], shares["group"], shares["unreplayed"]]
    met = (
        (same or 0) >= SAME and 1 - shares["unknown"] >= JUDGED and max(points, default=0) <= POINTS
    )
    texts = ["–" if cell is None else f"{cell:.1%}" for cell in cells]
    texts += [", ".join(f"{error:.1f}" for error in points) or "–", "met" if met else "**missed**"]
    return f"| {name} | {' | '.join(texts)} |", met


def main(build_name: str, folder_name: str, *names: str) -> int:
    build, folder = Path(build_name).resolve(), Path(folder_name)
    folder.mkdir(parents=True, exist_ok=True)
    print(
        "| Workload | Same budget | Verdict | Near ties | Groups | Not replayed "
        "| DRAM, SM error | Targets |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    met, known = [], []
    for name in names or WORKLOADS:
        default = report(build, folder / f"{name}.db", WORKLOADS[name])
        deep = report(build, folder / f"{name}-deep.db", WORKLOADS[name], "--deep")
        row, reached = compare(name, default, deep)
        print(row, flush=True)
        met.append(reached)
        known += flop_errors(name, deep)
        if name in LONG_RUNS:
            light = report(build, folder / f"{name}-light.db", [*TRAIN, LONG_RUNS[name]], "--light")
            row, reached = compare(f"{name}, light", light, deep)
            print(row, flush=True)
            met.append(reached)
    known += byte_errors("zoo", report(build, folder / "zoo.db", WORKLOADS["zoo"]))
    known += byte_errors("libraries", report(build, folder / "large.db", ["libraries", "large"]))
    print("\n| Kernel | Quantity | Error |\n|---|---|--:|")
    for kernel, quantity, error in known:
        met.append(abs(error) <= TOLERANCES[quantity])
        print(f"| {kernel} | {quantity} | {error:+.2%}{'' if met[-1] else ' **missed**'} |")
    print()
    for kernel in report(build, folder / "planted.db", ["planted"])["kernels"]:
        if kernel["name"] in PLANTED:
            first = kernel["lines"][0]
            met.append(first["line"] == planted_line("planted.cu", kernel["name"]))
            which = "planted" if met[-1] else "wrong"
            print(f"{kernel['name']}: the {which} line comes first, with {first['share']:.0%}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
