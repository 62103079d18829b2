"""Times imports beside the peers'. Usage: bench_peers.py GPUANALYZE VENV [SAMPLES]

A peer is given the lesser of its wall and CPU times, and HolisticTraceAnalysis its start-up free.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROUNDS = 3
HTA = """
import sys, time
from hta.trace_analysis import TraceAnalysis
start = time.perf_counter()
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False), analysis.get_gpu_kernel_breakdown(visualize=False)
print(time.perf_counter() - start)
"""


def seconds(*words: object, cwd: Path | None = None) -> tuple[float, float]:
    """Wall and CPU."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(words, cwd=cwd, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def hta(venv: Path, trace: Path) -> float:
    words = [venv / "bin/python", "-c", HTA, trace.parent]
    return float(subprocess.run(words, check=True, capture_output=True).stdout.split()[-1])


def nsys_ai(venv: Path, trace: Path) -> float:
    return min(
        seconds(
            venv / "bin/nsys-ai",
            "report",
            trace,
            "--gpu=0",
            "--trim",
            "0",
            "1000",
            cwd=trace.parent,
        )
    )


def compare(analyze: str, venv: Path, sample: Path, peer: Callable[[Path, Path], float]) -> None:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(shutil.copyfile(sample, Path(folder, sample.name)))
            ours.append(seconds(analyze, trace)[0])
            theirs.append(peer(venv, trace))
    cells = [
        f"{1000 * statistics.median(t):.0f} ({1000 * min(t):.0f} to {1000 * max(t):.0f})"
        for t in (ours, theirs)
    ]
    ratio = statistics.median(theirs) / statistics.median(ours)
    print(f"| {sample.name} | {peer.__name__} | {' | '.join(cells)} | {ratio:.0f} |", flush=True)


def main(analyze: str, venv: str, samples: str = "../shared/samples") -> None:
    if not Path(samples).is_dir():
        print("The peers are skipped: there are no public samples; set SAMPLES.")
        return
    print("| Trace | Peer | Ours, ms | Theirs, ms | Ratio |\n|---|---|--:|--:|--:|")
    for name, peer in (
        ("hta_ns_resolution", hta),
        ("hta_nccl_data", hta),
        ("hta_sampled_rank0", hta),
        ("nsysai_mfu_2gpu_before", nsys_ai),
    ):
        compare(analyze, Path(venv).resolve(), next(Path(samples).glob(f"*/{name}.*")), peer)


if __name__ == "__main__":
    main(*sys.argv[1:])
