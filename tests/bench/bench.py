"""Times every command on real and made-up traces. Usage: bench.py BUILD FOLDER

Ten times the input should take at most ten times as long. Files in FOLDER are used again."""

import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("GPUCOLLECT_TEST_BUILD", sys.argv[1])

from import_speed import measure
from support import ROOT
from trace_builder import Trace
from trace_reader import query

SIZES = (30_000, 300_000)


def made_up(shape: str, launches: int) -> Trace:
    trace, is_distinct = Trace(), shape == "distinct kernels"
    names = range(launches // 3 if is_distinct else 50)
    configs = [trace.kernel(f"void work<Op, {name}>(float*)", 1 + name % 500) for name in names]
    streams = launches // 30 if shape == "streams" else 1
    for stream in range(1, streams):
        trace.row("streams", process=0, device=0, cuda_id=7 + stream)
    for at in range(launches):
        start = at * 10_000
        call = trace.call("cuLaunchKernel", start + 100, 3000)
        trace.launch(configs[at % len(configs)], start + 5000, 4000 + at * 7919 % 999, call)
        trace.records["kernel"][-1][3] = at % streams
        if shape == "nested ranges":
            trace.range(f"level {at % 200}", start, start + 2 * (200 - at % 200) * 5000)
        if shape == "samples":
            trace.record("sample", start, start + 10_000, dram=at % 9000, sm_active=4000)
    return trace


def time_real_traces(build: Path, folder: Path) -> None:
    print(
        "| Recording | Launches | Bytes each | Report, s | Million a second | MB |\n|---|"
        + "--:|" * 5
    )
    for name, launches in (
        ("zoo-deep", 0),
        ("gpt2-train", 5 * 10**6),
        ("gpt2-train", 10**8),
        ("gpt2-graph", 10**8),
    ):
        trace = recording = ROOT / f"tests/data/recordings/{name}.db"
        if launches and not (trace := folder / f"{name} {launches}.db").exists():
            subprocess.run([build / "bench/repeat", recording, trace, str(launches)], check=True)
        count = query(trace, "SELECT sum(launches) AS n FROM configs")[0]["n"]
        seconds, size = measure(build / "bin/gpuanalyze", trace)
        each, pace = trace.stat().st_size / count, count / seconds / 1e6
        cells = f"{each:.1f} | {seconds:.3f} | {pace:.1f} | {size}"
        print(f"| {name} | {count:,} | {cells} |", flush=True)
    print()


def main(build: str, folder_name: str) -> None:
    analyze, folder = Path(build, "bin/gpuanalyze"), Path(folder_name)
    folder.mkdir(parents=True, exist_ok=True)
    time_real_traces(Path(build), folder)
    out = ["-o", folder / "out"]
    commands = {
        "report": lambda trace: [*out, trace],
        "JSON": lambda trace: ["--format=json", *out, trace],
        "8 ranks": lambda trace: [trace] * 8,
        "diff": lambda trace: ["diff", trace, trace],
        "csv": lambda trace: ["export", "--format=csv", *out, trace],
        "perfetto": lambda trace: ["export", "--format=perfetto", *out, trace],
        "sqlite": lambda trace: ["export", "--format=sqlite", *out, trace],
        "sql": lambda trace: ["sql", trace, "SELECT sum(duration_ns) FROM launches"],
    }
    print(f"| Many | {' | '.join(commands)} |\n|---|{'--:|' * len(commands)}")
    for shape in ("launches", "distinct kernels", "streams", "nested ranges", "samples"):
        traces = [folder / f"{shape} {size}.db" for size in SIZES]
        for trace, size in zip(traces, SIZES, strict=True):
            if not trace.exists():
                made_up(shape, size).save(trace)
        cells = [
            " → ".join(f"{1000 * measure(analyze, *words(trace))[0]:.0f}" for trace in traces)
            for words in commands.values()
        ]
        print(f"| {shape} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
