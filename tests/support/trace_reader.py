"""A second reader of traces, which follows docs/reference/trace-format.md and shares no code."""

import contextlib
import itertools
import re
import sqlite3
import zlib
from pathlib import Path

FORMAT = Path(__file__).resolve().parents[2] / "docs/reference/trace-format.md"
# The document's own table of record kinds: number, name and columns.
KINDS = {
    name: (int(number), ["start_ns", "end_ns", *re.findall(r"`(\w+)`", columns)])
    for number, name, columns in re.findall(
        r"^\| (\d) \| (\w+) \| (`.*) \|$", FORMAT.read_text(), re.MULTILINE
    )
}
FORMAT_3_SAMPLE_COLUMNS = 19


def query(path: Path, sql: str, *parameters: object) -> list[dict]:
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        db.row_factory = sqlite3.Row
        db.text_factory = lambda text: text.decode(errors="replace")
        return [dict(row) for row in db.execute(sql, parameters)]


def decode(data: bytes, count: int, names: list[str]) -> list[dict]:
    raw, at, columns = zlib.decompress(data), 0, []
    for name in names:
        if at == len(raw) and (name == "site" or len(columns) >= FORMAT_3_SAMPLE_COLUMNS):
            columns.append([-1] * count)
            continue
        header, planes = raw[at], raw[at] & 0x7F
        block = raw[at + 1 : at + 1 + planes * count]
        at += 1 + len(block)
        coded = (int.from_bytes(block[i::count], "little") for i in range(count))
        values = [value >> 1 ^ -(value & 1) for value in coded]
        columns.append(list(itertools.accumulate(values)) if header & 0x80 else values)
    assert at == len(raw)
    rows, end = [], 0
    for gap, duration, *rest in zip(*columns, strict=True):
        start = end + gap
        end = start + duration
        rows.append(dict(zip(names, [start, end, *rest], strict=True)))
    return rows


def records(path: Path, kind: str) -> list[dict]:
    number, names = KINDS[kind]
    chunks = query(path, "SELECT data, count FROM chunks WHERE kind = ?", number)
    rows = [row for chunk in chunks for row in decode(chunk["data"], chunk["count"], names)]
    return sorted(rows, key=lambda row: row["start_ns"])


def strings(path: Path) -> list[str]:
    return [row["text"] for row in query(path, "SELECT text FROM strings ORDER BY id")]


def stacks(path: Path) -> dict[int, list[tuple]]:
    """The file, function and line of each site's frames, from the innermost."""
    if not query(path, "SELECT 1 FROM sqlite_schema WHERE name = 'sites'"):
        return {}
    text, frames = strings(path), {None: []}
    for row in query(path, "SELECT * FROM frames ORDER BY id"):
        frame = text[row["file"]], text[row["function"]], row["line"]
        frames[row["id"]] = [frame, *frames[row["caller"]]]
    return {row["id"]: frames[row["frame"]] for row in query(path, "SELECT * FROM sites")}
