"""Writes the same made-up run as a trace of PyTorch's profiler and as an Nsight Systems export."""

import contextlib
import sqlite3
from pathlib import Path

EPOCH_US = 1_712_195_495_000_000
KERNEL = "void at::native::scale<4, float>(float*)"
DEVICE = {
    "id": 0,
    "name": "GPU",
    "computeMajor": 9,
    "computeMinor": 0,
    "maxThreadsPerMultiprocessor": 2048,
    "regsPerMultiprocessor": 65536,
    "warpSize": 32,
    "sharedMemPerMultiprocessor": 233472,
    "numSms": 100,
}


def event(category: str, name: str, start: float, length: float, **arguments: object) -> dict:
    place = {"pid": 0, "tid": 7} if "stream" in arguments else {"pid": 42, "tid": 42}
    times = {"ts": EPOCH_US + start, "dur": length}
    return {"ph": "X", "cat": category, "name": name, **place, **times, "args": arguments}


def pytorch_trace(steps: int = 8, kernel_us: int = 300, **shape: object) -> dict:
    """Each step of 1 ms has a copy of 20 µs and a kernel."""
    shape = {
        "grid": [90, 1, 1],
        "block": [128, 1, 1],
        "registers per thread": 32,
        "shared memory": 100_000,
    } | shape
    events = []
    for step in range(steps):
        at, copy, launch = 1000 * step, 2 * step + 1, 2 * step + 2
        gpu = {"device": 0, "stream": 7}
        events += [
            event("user_annotation", f"ProfilerStep#{step}", at, 1000),
            event("python_function", "train.py(3): FRAME", at, 900),
            event("cuda_runtime", "cudaMemcpyAsync", at + 10, 5, correlation=copy),
            event(
                "gpu_memcpy",
                "Memcpy HtoD (Pinned -> Device)",
                at + 20,
                20,
                **gpu,
                correlation=copy,
                bytes=4096,
            ),
            event("cpu_op", "aten::mul", at + 50, 30),
            event("cuda_runtime", "cudaLaunchKernel", at + 60, 8, correlation=launch),
            event("kernel", KERNEL, at + 70, kernel_us, **gpu, correlation=launch, **shape),
            event("gpu_user_annotation", "step", at + 20, 400, **gpu),
            event("cuda_sync", "Context Sync", at + 400, 99, **gpu),
        ]
    return {"schemaVersion": 1, "deviceProperties": [DEVICE], "traceEvents": events}


WORK = "start, end, deviceId, streamId, correlationId, globalPid"
SHAPE = "gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread, staticSharedMemory"
EXPORT = f"""
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES (1, '{KERNEL}'), (2, 'cudaLaunchKernel_v7000'), (3, 'TOKEN=hunter2'),
  (4, 'cudaMemcpyAsync_v3020');
CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('DeviceEnvironment', 'TOKEN=hunter2');
CREATE TABLE TARGET_INFO_GPU (id, name, cuDevice, smCount, computeMajor, computeMinor,
  threadsPerWarp, maxWarpsPerSm, maxBlocksPerSm, maxRegistersPerSm, maxShmemPerSm);
INSERT INTO TARGET_INFO_GPU VALUES (0, 'Display', 1, 20, 8, 6, 32, 48, 16, 65536, 102400),
  (1, 'GPU', 0, 100, 9, 0, 32, 64, 32, 65536, 233472);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL ({WORK}, demangledName, {SHAPE}, dynamicSharedMemory);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY ({WORK}, bytes, copyKind, srcKind, dstKind);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid);
CREATE TEMP VIEW steps AS WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s LIMIT %d)
  SELECT n, n * 1000000 AS at, 42 << 24 AS pid FROM s;
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT at + 70000, at + 370000, 0, 7, 2 * n + 2, pid, 1,
  90, 1, 1, 128, 1, 1, 32, 0, 100000 FROM steps;
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY SELECT at + 20000, at + 40000, 0, 7, 2 * n + 1, pid, 4096,
  1, 0, 2 FROM steps;
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT at + 60000, at + 68000, pid + 42, 2 * n + 2, 2
  FROM steps UNION ALL SELECT at + 10000, at + 15000, pid + 42, 2 * n + 1, 4 FROM steps;
INSERT INTO NVTX_EVENTS SELECT at + 50000, at + 80000, 59, 'aten::mul, op_id = ' || n, NULL,
  pid + 42 FROM steps;
"""


def nsys_export(path: Path, change: str = "", steps: int = 8) -> Path:
    path.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("BEGIN;" + EXPORT % steps + change + ";COMMIT")
    return path


def overhead_rows(table: str, *rows: tuple[str, int, int, int]) -> str:
    """SQL for a table of overhead. A row is a name, a thread, a start and an end in µs."""
    sql = f"CREATE TABLE {table} (start, end, globalTid, nameId);"
    for name, thread, start, end in rows:
        sql += (
            f"INSERT INTO StringIds (value) VALUES ('{name}'); INSERT INTO {table} VALUES "
            f"({start * 1000}, {end * 1000}, (42 << 24) + {thread}, last_insert_rowid());"
        )
    return sql


def diagnostic_rows(*rows: tuple[int, str], pid: int = 42) -> str:
    """SQL for an export's messages. Severity 1 is information, 2 a warning and 3 an error."""
    return "CREATE TABLE IF NOT EXISTS DIAGNOSTIC_EVENT (severity, text, globalPid);" + "".join(
        f"INSERT INTO DIAGNOSTIC_EVENT VALUES ({severity}, '{text}', {pid} << 24);"
        for severity, text in rows
    )
