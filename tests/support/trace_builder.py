"""Writes traces whose truth is known, following docs/reference/trace-format.md."""

import contextlib
import sqlite3
import zlib
from collections import defaultdict
from pathlib import Path

from support import ROOT
from trace_reader import KINDS

US = 1000
SHARES = KINDS["sample"][1][3:15]


ROLES = {
    "cuLaunchKernel": 0,
    "cuGraphLaunch": 0,
    "cuMemcpyHtoD": 1,
    "cuMemcpyDtoH": 1,
    "cuMemcpyHtoDAsync": 1,
    "cuMemcpyDtoHAsync": 1,
    "cuCtxSynchronize": 2,
    "cuMemAlloc": 3,
    "cuMemFree": 3,
    "cuModuleLoad": 4,
    "cuGraphInstantiate": 4,
    "cuStreamBeginCapture": 6,
    "cuStreamEndCapture": 6,
}


def encode(rows: list[list[int]]) -> bytes:
    ends = [0] + [row[1] for row in rows]
    coded = [
        [row[0] - end, row[1] - row[0], *row[2:]] for row, end in zip(rows, ends, strict=False)
    ]
    raw = bytearray()
    for column in zip(*coded, strict=True):
        values = [value << 1 ^ value >> 63 for value in column]
        planes = (max(values).bit_length() + 7) // 8
        words = b"".join(value.to_bytes(planes, "little") for value in values)
        raw += bytes([planes]) + b"".join(words[plane::planes] for plane in range(planes))
    return zlib.compress(raw)


class Trace:
    """Builds a trace of one process, whose GPUs have 100 SMs."""

    def __init__(self, devices: int = 1, **run: object) -> None:
        self.tables, self.records, self.work = defaultdict(list), defaultdict(list), []
        self.names, self.sites, self.calls = {}, {}, 0
        self.run = {
            "program": "app",
            "epoch_ns": 0,
            "end_ns": 0,
            "finished": 1,
            "exit_status": 0,
            **run,
        }
        self.row("processes", name="app")
        for device in range(devices):
            self.row(
                "devices",
                name="GPU",
                compute_major=9,
                compute_minor=0,
                sm_count=100,
                warp_size=32,
                threads_per_sm=2048,
                blocks_per_sm=32,
                registers_per_sm=65536,
                shared_bytes_per_sm=233472,
                reserved_shared_bytes_per_block=1024,
            )
            self.row("streams", process=0, device=device, cuda_id=7)

    def row(self, table: str, **values: object) -> int:
        self.tables[table].append(values)
        return len(self.tables[table]) - 1

    def record(self, kind: str, start: int, end: int, **values: int) -> None:
        self.records[kind].append(
            [start, end, *(values.get(name, -(name == "site")) for name in KINDS[kind][1][2:])]
        )

    def kernel(self, name: str | bytes, blocks: int = 800, **more: int) -> int:
        shape = dict.fromkeys(("grid_y", "grid_z", "block_y", "block_z"), 1)
        zeroes = dict.fromkeys(
            (
                "device",
                "cluster_blocks",
                "static_shared_bytes",
                "dynamic_shared_bytes",
                "launches",
                "untimed_launches",
                "total_ns",
            ),
            0,
        )
        values = {
            "name": self.name(name),
            "grid_x": blocks,
            "block_x": 256,
            "registers": 32,
        }
        return self.row("configs", **shape | zeroes | values | more)

    def name(self, text: str | bytes) -> int:
        if text not in self.names:
            self.names[text] = self.row("strings", text=text)
        return self.names[text]

    def site(self, *stack: tuple, operator: str | None = None, inputs: str = "", **more) -> int:
        """Each frame, from the outermost on, is a file, a line, a function and perhaps a kind."""
        frame = None
        for file, line, function, *kind in stack:
            values = {"file": self.name(file), "function": self.name(function), "line": line}
            values |= {"caller": frame, "kind": sum(kind)}
            known = self.tables["frames"]
            frame = known.index(values) if values in known else self.row("frames", **values)
        return self.row(
            "sites",
            frame=frame,
            operator_name=self.name(operator) if operator else None,
            inputs=self.name(inputs) if inputs else None,
            **{"inferred": 0, "backward": 0} | more,
        )

    def call(
        self, name: str, start: int, length: int, thread: int = 1, process: int = 0, site: int = -1
    ) -> int:
        """Adds a driver call, and returns its correlation id. Its launches get its site."""
        role, self.calls = ROLES[name], self.calls + 1
        values = {"name": self.name(name), "role": role, "thread": thread, "process": process}
        self.record("call", start, start + length, correlation=self.calls, site=site, **values)
        self.sites[self.calls] = site
        return self.calls

    def range(self, name: str, start: int, end: int, thread: int = 1) -> None:
        self.record("range", start, end, name=self.name(name), thread=thread)

    def launch(
        self, config: int, start: int, length: int, call: int = 0, stream: int = 0, **shares: float
    ) -> int:
        """Adds a launch, and returns its end.

        `shares` are what `sample` will measure while it runs: shares of peak, or counts per ns.
        """
        row = self.tables["configs"][config]
        row["launches"] += 1
        row["total_ns"] += length
        self.record(
            "kernel",
            start,
            start + length,
            config=config,
            stream=stream or row["device"],
            correlation=call,
            site=self.sites.get(call, -1),
        )
        self.work.append((start, start + length, {"sm_active": 1, **shares}))
        return start + length

    def sample(self, start: int, end: int, interval: int, **fixed: int) -> None:
        for at in range(start, end, interval):
            sums = defaultdict(float)
            for first, last, shares in self.work:
                if first < at + interval and last > at:
                    for name, share in shares.items():
                        sums[name] += share * (min(last, at + interval) - max(first, at)) / interval
            values = {name: round(min(sums[name], 1) * 10000) for name in SHARES}
            values |= {name: round(sums[name] * interval) for name in sums if name not in SHARES}
            self.record("sample", at, at + interval, **values | fixed)

    def save(self, path: Path, chunk: int = 16384) -> Path:
        self.tables["chunks"], self.tables["run"] = [], []
        for kind, rows in self.records.items():
            for at in range(0, len(rows), chunk):
                part = sorted(rows[at : at + chunk], key=lambda row: row[0])
                self.row(
                    "chunks",
                    kind=KINDS[kind][0],
                    count=len(part),
                    start_ns=part[0][0],
                    data=(data := encode(part)),
                    crc=zlib.crc32(data, KINDS[kind][0]),
                )
        self.row("run", **self.run, chunk_count=len(self.tables["chunks"]))
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.executescript(
                "PRAGMA synchronous = OFF; PRAGMA application_id = 0x47505554;"
                "PRAGMA user_version = 4;" + (ROOT / "schema/schema.sql").read_text()
            )
            for table, rows in self.tables.items():
                for number, row in enumerate(rows):
                    db.execute(
                        f"INSERT INTO {table} (id, {', '.join(row)}) VALUES (?{', ?' * len(row)})",
                        [number, *row.values()],
                    )
        return path
