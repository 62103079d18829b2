"""Runs fuzz targets on seeds. Usage: fuzzing.py BUILD SECONDS TARGET...

With 0 seconds, each makes a fixed number of runs from a fixed seed. Findings stay in BUILD/fuzz."""

import contextlib
import gzip
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("GPUCOLLECT_TEST_BUILD", sys.argv[1])

from foreign import nsys_export, pytorch_trace
from programs import Program
from trace_builder import Trace

RUNS = {"json": 4000, "trace": 1000, "chunk": 20_000, "socket": 3000}


def in_windows() -> Trace:
    """Two kernels side by side in a graph, with page faults."""
    trace = Trace(mode="light", end_ns=9_000_000)
    kernels = [trace.kernel(name) for name in ("a", "b")]
    for start in range(0, 9_000_000, 3_000_000):
        for at in range(start, start + 300_000, 100_000):
            call = trace.call("cuGraphLaunch", at, 1000)
            for offset, kernel in enumerate(kernels):
                trace.launch(kernel, at + 9000 * offset + 2000, 60_000, call, dram=0.4)
            trace.record("fault", at + 5000, at + 9000)
        counts = {"calls": 3, "skipped_calls": 9, "launches": 6, "kernel_ns": 360_000, "novel": 0}
        trace.row("windows", process=0, start_ns=start, end_ns=start + 300_000, **counts)
    trace.sample(0, 300_000, 20_000)
    return trace


def sow(target: str, corpus: Path) -> None:
    if target in ("json", "trace"):
        trace = pytorch_trace(1 if target == "json" else 6) | {"distributedInfo": {"rank": 1}}
        text = json.dumps(trace).replace("FRAME", 'a\\\\b\\"').encode()
        (corpus / "plain").write_bytes(text)
        (corpus / "packed").write_bytes(gzip.compress(text, mtime=0))
        (corpus / "bare").write_text(json.dumps(trace["traceEvents"], indent=1))
    if target == "trace":
        program = Program()
        kernel = program.trace.kernel("_Z4worki")
        for _ in range(8):
            program.launch(kernel, 50_000, dram=0.9)
            program.copy(99_999, 10, pinned=False)
        frames = ("app.py", 9, "main"), ("torch/nn.py", 5, "forward", 2)
        site = program.trace.site(*frames, operator="aten::mm", inputs="f32[4,2] f32[2,8]")
        program.trace.record("host_sample", 1000, 9000, thread=1, site=site)
        program.trace.launch(
            kernel, 9500, 99, program.trace.call("cuLaunchKernel", 9000, 9, site=site)
        )
        for name in ("own", "light"):
            (corpus / name).unlink(missing_ok=True)
        own = program.finish(300_000).save(corpus / "own")
        for path in (own, in_windows().save(corpus / "light"), nsys_export(corpus / "nsys")):
            with contextlib.closing(sqlite3.connect(path)) as db:
                db.executescript("PRAGMA page_size = 512; VACUUM")


def main(build: str, seconds: str, *targets: str) -> int:
    for target in targets:
        program = Path(build).resolve() / "fuzz" / target
        corpus = program.with_suffix(".corpus")
        corpus.mkdir(exist_ok=True)
        sow(target, corpus)
        limit = (
            [f"-max_total_time={seconds}"] if int(seconds) else [f"-runs={RUNS[target]}", "-seed=1"]
        )
        words = [program, corpus, "-timeout=20", "-print_final_stats=1", *limit]
        done = subprocess.run(
            words, cwd=program.parent, capture_output=True, errors="replace", check=False
        )
        if done.returncode:
            print("\n".join(line for line in done.stderr.splitlines() if line[:1] != "#"))
            return 1
        print(target, *(line for line in done.stderr.splitlines() if line.startswith("Done")))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
