"""Checks the operators' models on recordings with counters. Usage: operators.py BUILD TRACE...

Each trace is analysed a second time without its counters, and the verdicts are compared.
"""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from accuracy import identity
from trace_reader import KINDS


def report(build: str, trace: Path) -> dict:
    return json.loads(subprocess.check_output([f"{build}/bin/gpuanalyze", "--format=json", trace]))


def without_counters(build: str, trace: Path) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(trace, Path(folder, "trace.db"))
        with contextlib.closing(sqlite3.connect(copy)) as db, db:
            kept = db.execute(
                "SELECT * FROM chunks WHERE kind != ?", KINDS["sample"][:1]
            ).fetchall()
            db.executescript("DELETE FROM chunks; DELETE FROM replays; DELETE FROM stalls;")
            rows = [(number, *row[1:]) for number, row in enumerate(kept)]
            db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", rows)
            db.execute("UPDATE run SET crc = NULL, chunk_count = ?", [len(rows)])
        return report(build, copy)


def main(build: str, *traces: str) -> None:
    print("| Trace | Has a model | Modelled verdict | Same as sampled | TFLOP a step |")
    print("|---|--:|--:|--:|--:|")
    for trace in map(Path, traces):
        sampled, modelled, time = report(build, trace), without_counters(build, trace), Counter()
        truth = {identity(kernel): kernel for kernel in sampled["kernels"]}
        for kernel in modelled["kernels"]:
            twin = truth[identity(kernel)]
            outcome = kernel["budget"] == twin["budget"] if twin["basis"] == "sampled" else "unsure"
            time[outcome if kernel["basis"] == "modelled" else "unjudged"] += kernel["phases_ns"]
        shares = (
            sampled["coverage"]["operators"],
            1 - time["unjudged"] / time.total(),
            time[True] / (time[True] + time[False]) if time[True] + time[False] else None,
        )
        flops = sampled["phases"] and sampled["phases"][0]["flops_per_step"]
        cells = ["–" if share is None else f"{share:.1%}" for share in shares]
        print(f"| {trace.stem} | {' | '.join(cells)} | {f'{flops / 1e12:.4g}' if flops else '–'} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
