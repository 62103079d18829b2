"""Checks advice on before-and-after pairs. Usage: predictions.py BUILD FOLDER [PAIR...]

What is in FOLDER already is not run again. The status is 1 if a target is missed.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from accuracy import report

# Each pair with the finding that its "after" fixes.
PAIRS = {
    "half_storage": "bandwidth_roof",
    "shorter_series": "compute_roof",
    "single_precision": "double_precision",
    "less_shared_memory": "occupancy",
    "whole_warps": "partial_warps",
    "more_blocks": "small_grid",
    "smaller_last_wave": "last_wave",
    "even_pieces": "stragglers",
    "sorted_kinds": "divergence",
    "struct_of_arrays": "uncoalesced",
    "padded_tile": "bank_conflicts",
    "enough_registers": "spills",
    "fewer_atomics": "atomics",
    "shared_sum": "barrier_waits",
    "graph": "launch_bound",
    "fused": "fusion",
    "pinned": "pageable_copies",
    "overlapped": "unoverlapped_copies",
    "no_sync": "sync_in_loop",
    "kept_workspace": "allocation_in_loop",
    "cached_parameter": "host_bound",
    "on_the_cpu": "cpu_work",
    "torch_tf32": "tensor_cores",
    "torch_graph": "launch_bound",
    "torch_no_item": "sync_in_loop",
}
# These were written after the rules were frozen.
LATER = {
    "square_tiles": "partial_warps",
    "whole_gpu": "small_grid",
    "float_series": "double_precision",
    "coalesced_rows": "uncoalesced",
    "padded_columns": "bank_conflicts",
    "private_bins": "atomics",
    "smaller_tile": "occupancy",
    "kept_buffers": "allocation_in_loop",
    "rare_checks": "sync_in_loop",
    "stencil_graph": "launch_bound",
    "torch_pinned": "pageable_copies",
    "torch_cached_mask": "host_bound",
    "torch_fused": "fusion",
}
TUNED = {"tuned_product": "compute_roof", "tuned_stream": "bandwidth_roof"}
DEEP_KINDS = {"spills", "atomics"}
MEAN_ERROR, WORST_ERROR, SAME_RESULT = 0.05, 0.15, 0.02
RECORDED_US, MOST_STEPS = 700_000, 20_000


def numbers(kept: Path, *command: object) -> list[float]:
    if not kept.exists():
        printed = subprocess.check_output(list(map(str, command)), text=True, timeout=120)
        kept.write_text(json.dumps([float(word) for word in printed.split()]))
    return json.loads(kept.read_text())


def run(build: Path, folder: Path, name: str, variant: str, kind: str) -> tuple[float, float, dict]:
    """The time of a step and the checksum without the collector, and a report from another run."""
    program = [str(build / "workloads/pairs"), name, variant]
    if name.startswith("torch_"):
        program[:1] = [sys.executable, str(Path(__file__).parent / "pairs/in_torch.py")]
    step_us, checksum = numbers(folder / f"{name}-{variant}.json", *program)
    steps = min(max(round(RECORDED_US / step_us), 20), MOST_STEPS)
    options = ["--deep"] if kind in DEEP_KINDS else []
    trace = folder / f"{name}-{variant}.db"
    return step_us, checksum, report(build, trace, [*program, str(steps)], *options)


def check(build: Path, folder: Path, name: str, kind: str) -> tuple[float | None, bool]:
    """Prints a row. Returns the error, unless the prediction is a bound, and whether all holds."""
    before_us, before_sum, before = run(build, folder, name, "before", kind)
    after_us, after_sum, after = run(build, folder, name, "after", kind)
    measured, error, faults = before_us / after_us, None, []
    kinds = [finding["kind"] for finding in before["findings"]]
    if abs(after_sum / before_sum - 1) > SAME_RESULT:
        faults.append("the results differ")
    if kinds[:1] != [kind]:
        faults.append(f"`{kinds[0]}` ranks first" if kinds else "no finding")
    if any(finding["kind"] == kind for finding in after["findings"]):
        faults.append("it is not gone")
    predicted = outcome = "–"
    if kind in kinds:
        finding = before["findings"][kinds.index(kind)]
        speedup = finding["predicted_speedup"]
        predicted = f"{'up to ' if finding['up_to'] else ''}{speedup:.2f}"
        if finding["up_to"]:
            outcome = "holds" if measured <= speedup else "**broken**"
        else:
            error = speedup / measured - 1
            outcome = f"{error:+.1%}" if abs(error) <= WORST_ERROR else f"**{error:+.1%}**"
    cells = [f"`{name}`", f"`{kind}`", predicted, f"{measured:.2f}", outcome, "; ".join(faults)]
    print(f"| {' | '.join(cells)} |", flush=True)
    return error, not faults and "*" not in outcome


def check_set(build: Path, folder: Path, pairs: dict[str, str]) -> bool:
    print("\n| Pair | Finding | Predicted | Measured | Error | Other misses |")
    print("|---|---|--:|--:|--:|---|")
    rows = [check(build, folder, name, kind) for name, kind in pairs.items()]
    errors = [abs(error) for error, _ in rows if error is not None] or [0]
    mean = statistics.mean(errors)
    print(f"\nMean error {mean:.1%}, worst {max(errors):.1%}.")
    return mean <= MEAN_ERROR and all(held for _, held in rows)


def check_tuned(build: Path, folder: Path, name: str) -> bool:
    tuned = run(build, folder, name, "before", TUNED[name])[2]
    kinds = [finding["kind"] for finding in tuned["findings"]]
    print(f"{name}: {', '.join(kinds)}")
    return kinds == [TUNED[name]] and tuned["nothing_to_fix"]


def print_tracing_cost(build: Path, folder: Path) -> None:
    program = build / "workloads/launches"
    alone = numbers(folder / "launches.json", program)
    collect = [build / "bin/gpucollect", "-o", folder / "launches.db"]
    traced = numbers(folder / "launches-traced.json", *collect, program)
    places = ("host", "GPU, queued", "GPU, in a graph", "host, in a graph")
    for place, without, under in zip(places, alone, traced, strict=True):
        print(f"A launch takes {without:.0f} ns alone and {under:.0f} ns traced ({place})")


def main(build_name: str, folder_name: str, *names: str) -> int:
    build, folder = Path(build_name).resolve(), Path(folder_name)
    folder.mkdir(parents=True, exist_ok=True)
    print_tracing_cost(build, folder)
    met = [check_tuned(build, folder, name) for name in TUNED if name in (names or TUNED)]
    for pairs in (PAIRS, LATER):
        chosen = {name: kind for name, kind in pairs.items() if name in (names or pairs)}
        met += [check_set(build, folder, chosen)] if chosen else []
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
