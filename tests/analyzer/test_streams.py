"""Traces come through pipes, results go to them, and other tools' files are named."""

import contextlib
import gzip
import io
import json
import lzma
import sqlite3
import tarfile
import zipfile

import foreign
from support import ANALYZE, ROOT, Case

ZOO = ROOT / "tests/data/recordings/zoo.db"


class Streams(Case):
    def shell(self, script: str, *words: object, status: int = 0):
        (self.folder / "tmp").mkdir(exist_ok=True)
        self.environment["TMPDIR"] = str(self.folder / "tmp")
        done = self.execute("bash", "-c", script, ANALYZE, *words, status=status)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        return done

    def test_every_kind_of_trace_is_read_from_every_kind_of_pipe(self):
        foreign.nsys_export(self.folder / "nsys.sqlite")
        text = json.dumps(foreign.pytorch_trace()).encode()
        (self.folder / "plain.json").write_bytes(text)
        (self.folder / "packed.gz").write_bytes(gzip.compress(text))
        for path in (ZOO, "nsys.sqlite", "plain.json", "packed.gz"):
            for script in (
                'cat "$1" | "$0" -',
                '"$0" - <"$1"',
                'cat "$1" | "$0" /dev/stdin',
                '"$0" -o - <(cat "$1")',
                'mkfifo pipe; cat "$1" >pipe & "$0" pipe; rm pipe',
            ):
                with self.subTest(path=path, script=script):
                    self.assertEqual(self.shell(script, path).stdout, self.markdown(path))
        self.assertFalse((self.folder / "-").exists())

    def test_the_other_commands_take_pipes_too(self):
        self.shell('"$0" diff --fail-over 5% - <(cat "$1") <"$1"', ZOO)
        self.shell('"$0" export --format sqlite -o - - <"$1" | cat >flat.db', ZOO)
        with contextlib.closing(sqlite3.connect(self.folder / "flat.db")) as db:
            (launches,) = db.execute("SELECT count(*) FROM launches").fetchone()
        self.assertEqual(launches, self.report(ZOO)["totals"]["launches"])

    def test_bad_streams_are_refused_at_once(self):
        for script, cause in (
            ('yes | "$0" -', "standard input: not a trace"),
            ('"$0" - </dev/null', "empty"),
            ('head -c 20000 "$1" | "$0" -', "cut short"),
            ('"$0" diff - - <"$1"', "only once"),
            ('cp "$1" own.db; "$0" -o own.db - <own.db', "would overwrite"),
        ):
            self.assertIn(cause, self.shell(script, ZOO, status=2).stderr)


class OtherFormats(Case):
    def database(self, table: str) -> bytes:
        path = self.folder / table
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute(f"CREATE TABLE {table} (value)")
        return path.read_bytes()

    def test_each_is_named_with_what_to_do(self):
        packed, zipped = io.BytesIO(), io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(ZOO, "zoo.db")
        with zipfile.ZipFile(zipped, "w") as archive:
            archive.write(ZOO, "zoo.db")
        device = {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}}
        fusion = {"ph": "X", "pid": 1, "tid": 13, "ts": 5, "dur": 2, "name": "loop_add_fusion"}
        jax = json.dumps({"displayTimeUnit": "ns", "traceEvents": [device, fusion]}).encode()
        for content, pattern in (
            (self.database("StringTable"), "nvprof.*with gpucollect"),
            (self.database("rocpd_op"), "rocprof.*export_chrome_trace"),
            (b'{"rocprofiler-sdk-tool": []}', "rocprof"),
            (b'"Kind","Agent_Id","Queue_Id"\n', "rocprof"),
            (gzip.compress(jax), "JAX.*with gpucollect"),
            (b"\n\x92\x03\x12\t/host:CPU\x1a", "JAX"),
            (packed.getvalue(), "tar archive.*tar -xf"),
            (gzip.compress(packed.getvalue()), "tar archive"),
            (zipped.getvalue(), "zip archive.*unzip"),
            (lzma.compress(b"{}"), "xz"),
            (gzip.compress(ZOO.read_bytes()), "gunzip"),
        ):
            with self.subTest(pattern):
                self.trace.write_bytes(content)
                self.assertRegex(self.execute(ANALYZE, self.trace, status=2).stderr, pattern)
