"""Times every command on made-up traces of two sizes. Usage: bench.py BUILD FOLDER

Ten times the input should take at most ten times as long. Files in FOLDER are used again."""

import os
import sys
from pathlib import Path

os.environ.setdefault("GPUCOLLECT_TEST_BUILD", sys.argv[1])

from import_speed import measure
from trace_builder import Trace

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


def main(build: str, folder_name: str) -> None:
    analyze, folder = Path(build, "bin/gpuanalyze"), Path(folder_name)
    folder.mkdir(parents=True, exist_ok=True)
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
