"""Times the importers on large files. Usage: import_speed.py GPUANALYZE FOLDER [TRACE.json.gz]

The PyTorch trace, or else a made-up one, is repeated to 2 GB. Files in FOLDER are used again."""

import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from foreign import nsys_export, pytorch_trace

KERNELS, JSON_BYTES = 2_000_000, 2 * 10**9
ONLY_LAUNCHES = """DROP TABLE NVTX_EVENTS; DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY;
DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE nameId = 4"""


def repeat(trace: dict, path: Path) -> None:
    events = trace.pop("traceEvents")
    times = [event["ts"] for event in events if event["ph"] == "X"]
    text, written = json.dumps(events, indent=2)[1:-1] + ",", 0
    pieces = re.split(r'(?<="ts": )(\d+)', text)
    starts, span = list(map(int, pieces[1::2])), int(max(times) - min(times)) + 1000
    with gzip.open(path, "wt", compresslevel=6) as out:
        out.write(json.dumps(trace)[:-1] + ', "traceEvents": [')
        while written < JSON_BYTES:
            starts = [start + span for start in starts]
            pieces[1::2] = map(str, starts)
            written += out.write("".join(pieces))
        out.write("{}]}")


def measure(*words: object) -> tuple[float, int]:
    """The median seconds and the most megabytes of three runs."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", *map(str, words)]
        done = subprocess.run(timed, capture_output=True, check=True)
        runs.append((time.perf_counter() - start, int(done.stderr.split()[-1]) // 1000))
    return statistics.median(seconds for seconds, _ in runs), max(size for _, size in runs)


def main(analyze: str, folder: str, *sample: str) -> None:
    os.makedirs(folder, exist_ok=True)
    packed = Path(folder, "large.json.gz")
    if not packed.exists():
        seed = json.loads(gzip.decompress(Path(*sample).read_bytes())) if sample else None
        repeat(seed or pytorch_trace(2000), packed)
    (seconds, size), unpacking = measure(analyze, packed), measure("gzip", "-t", packed)[0]
    print(f"2 GB of JSON: {seconds:.1f} s, {seconds / unpacking:.2f} times gzip -t, {size} MB")
    for rows, change in ((2, ONLY_LAUNCHES), (5, "")):
        export = Path(folder, f"{rows}.sqlite")
        if not export.exists():
            nsys_export(export, change, KERNELS)
        seconds, size = measure(analyze, export)
        rate = KERNELS / seconds / 1e6
        print(f"An export of {rows} rows a kernel: {rate:.2f} million kernels a second, {size} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
