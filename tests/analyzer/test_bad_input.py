"""A file that is missing, foreign or damaged gets a message and status 2, never a wrong report."""

import contextlib
import os
import random
import shutil
import sqlite3
import zlib

from support import ANALYZE, ROOT, Case
from trace_builder import Trace

ZOO = ROOT / "tests/data/recordings/zoo.db"


MANY = "WITH RECURSIVE n(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n LIMIT 2000)"


class BadInput(Case):
    def refused(self, cause: str, *words: object) -> None:
        done = self.execute(ANALYZE, *(words or [self.trace]), status=2)
        self.assertRegex(done.stderr, cause)
        self.assertEqual(done.stdout, "")

    def edit(self, script: str) -> None:
        shutil.copyfile(ZOO, self.trace)
        with contextlib.closing(sqlite3.connect(self.trace)) as db:
            db.executescript(script)

    def test_files_that_are_no_trace(self):
        self.refused("trace.db: No such file")
        self.assertFalse(self.trace.exists())
        self.refused("a folder", self.folder)
        self.refused("not a regular file", "/dev/zero")
        for content, cause in (
            (b"", "empty"),
            (b"text\n" * 200, "not a trace"),
            (ZOO.read_bytes()[:20000], "cut short"),
        ):
            self.trace.write_bytes(content)
            self.refused(cause)

    def test_databases_that_are_foreign_newer_or_damaged(self):
        for script, cause in (
            ("PRAGMA application_id = 7", "another program's"),
            ("PRAGMA user_version = 99", "newer release"),
            ("PRAGMA user_version = 2", "format 2 is from before the first release.*record"),
            ("PRAGMA user_version = 0", "damaged: there is no trace format 0"),
            ("DROP TABLE stalls", "damaged.*stalls"),
            (
                f"{MANY} INSERT INTO notes (id, topic) "
                "SELECT id + (SELECT count(*) FROM notes), 3 FROM n;"
                "ALTER TABLE notes DROP text; UPDATE notes SET crc = NULL;"
                "ALTER TABLE notes ADD text AS (printf('%.60000c', 'x'))",
                "more text than the file has bytes",
            ),
            (
                f"{MANY} INSERT INTO chunks "
                "SELECT id + (SELECT count(*) FROM chunks), NULL, 5, 16384, 0, '' FROM n",
                "counter samples, which is the limit",
            ),
            (
                "DROP TABLE notes; CREATE VIRTUAL TABLE notes USING fts4(id, crc, text, topic)",
                "damaged",
            ),
            ("DELETE FROM chunks WHERE id = 1", "damaged"),
            ("DELETE FROM configs WHERE id = 3", "row 3 of table configs"),
            ("UPDATE configs SET grid_x = 5", "checksum"),
            ("UPDATE configs SET crc = NULL, name = 9999", "impossible name"),
            ("UPDATE configs SET crc = NULL, launches = 1", "do not add up"),
            ("UPDATE chunks SET count = 1e12", "damaged"),
            ("UPDATE chunks SET data = zeroblob(99)", "does not decode"),
            (
                "DROP TABLE notes; CREATE VIEW notes AS WITH RECURSIVE n(id) AS "
                "(SELECT 0 UNION ALL SELECT id + 1 FROM n) "
                "SELECT id, NULL crc, '' text, 0 topic FROM n",
                "damaged",
            ),
        ):
            with self.subTest(script):
                self.edit(script)
                self.refused(cause)

    def test_a_flipped_bit_is_refused_or_changes_nothing(self):
        clean, chance = self.markdown(ZOO), random.Random(1)
        used = [at for at, byte in enumerate(ZOO.read_bytes()) if byte]
        for at in chance.sample(used, 150):
            data = bytearray(ZOO.read_bytes())
            data[at] ^= 1 << chance.randrange(8)
            self.trace.write_bytes(data)
            done = self.execute(ANALYZE, self.trace, status=None)
            self.assertIn((done.returncode, done.stdout), [(0, clean), (2, "")], at)

    def test_a_chunk_that_is_valid_but_not_the_one_written_is_refused(self):
        trace = Trace()
        trace.record("switch", 0, 10, device=0)
        for number, change in enumerate(("kind = 7", "crc = crc + 1")):
            self.trace = trace.save(self.folder / f"{number}.db")
            self.markdown()
            with contextlib.closing(sqlite3.connect(self.trace)) as db, db:
                db.execute(f"UPDATE chunks SET {change} WHERE kind = 6")
            self.refused("does not decode")

    def test_unknown_record_kinds_and_tables_are_skipped_with_one_note(self):
        data, clean = b"from a later release", self.report(ZOO)
        table = "CREATE TABLE stacks (id INTEGER PRIMARY KEY); INSERT INTO stacks VALUES (0);"
        chunks = "".join(
            f"INSERT INTO chunks SELECT count(*), {zlib.crc32(data, kind)}, {kind}, 99999, 5, "
            f"x'{data.hex()}' FROM chunks;"
            "UPDATE run SET crc = NULL, chunk_count = chunk_count + 1;"
            for kind in (9, 200)
        )
        for script in (table, chunks, table + chunks):
            with self.subTest(script):
                self.edit(script)
                report = self.report(self.trace)
                added = [note for note in report["notes"] if note not in clean["notes"]]
                self.assertEqual(len(added), 1)
                self.assertIn("this release does not know", str(added))
                self.assertEqual(report | {"notes": clean["notes"]}, clean)
        job = self.execute(ANALYZE, self.trace, self.trace).stdout
        self.assertEqual(job.count("this release does not know"), 1)
        self.edit(table + chunks + "PRAGMA user_version = 99")
        self.refused("newer release")

    def test_indexes_views_and_statistics_that_a_user_adds_change_nothing(self):
        self.edit("CREATE INDEX i ON configs (name); CREATE VIEW v AS SELECT 1; ANALYZE")
        self.assertEqual(self.markdown(), self.markdown(ZOO))

    def test_a_corrupt_record_kind_is_not_taken_for_a_new_one(self):
        for change in ("kind = 8", "kind = 8, crc = NULL", "kind = -1", "kind = 1 << 32"):
            with self.subTest(change):
                self.edit(f"UPDATE chunks SET {change} WHERE kind = 0")
                self.refused("damaged: chunk")

    def test_a_hot_journal_is_recovered_without_touching_the_trace(self):
        live = shutil.copyfile(ZOO, self.folder / "live.db")
        with contextlib.closing(sqlite3.connect(live, isolation_level=None)) as db:
            db.executescript(
                "PRAGMA cache_size = 1; BEGIN; DELETE FROM configs;"
                "UPDATE chunks SET data = zeroblob(99999)"
            )
            shutil.copyfile(live, self.trace)
            shutil.copyfile(f"{live}-journal", f"{self.trace}-journal")
        before = self.trace.read_bytes()
        self.assertEqual(self.markdown(), self.markdown(ZOO))
        self.assertEqual(self.trace.read_bytes(), before)

    def test_a_trace_on_read_only_storage_opens(self):
        def as_a_visitor() -> None:
            if os.geteuid() == 0:
                os.setuid(65534)

        program = shutil.copy(ANALYZE, self.folder)
        shutil.copyfile(ZOO, self.trace).chmod(0o444)
        self.folder.chmod(0o555)
        self.addCleanup(self.folder.chmod, 0o755)
        done = self.execute(program, self.trace, preexec_fn=as_a_visitor)
        self.assertEqual(done.stdout, self.markdown(ZOO))

    def test_bad_usage(self):
        shutil.copyfile(ZOO, self.trace)
        self.refused("md or json", "--format", "xml", ZOO)
        self.refused("whole number", "--top", "0", ZOO)
        self.refused("--kernel", "--kernel", "(", ZOO)
        self.refused("no kernel's name matches", "--kernel", "absent", ZOO)
        self.refused("would overwrite", "-o", self.trace, ZOO)
        for form in ("sqlite", "csv", "perfetto"):
            self.refused("would overwrite", "export", "--format", form, "-o", self.trace, ZOO)
        self.refused("needs --format", "export", ZOO)
        self.refused("name a file", "export", "--format", "sqlite", ZOO)
        self.refused("BASE and NEW", "diff", ZOO)
        self.refused("takes no --fail-over", "--fail-over", "5%", ZOO)
        for limit in ("0.05", "x", "-1%", "nan%", ""):
            self.refused("a percentage", "diff", "--fail-over", limit, ZOO, ZOO)
        self.refused("No space", "export", "--format", "perfetto", "-o", "/dev/full", ZOO)
        self.refused("No space", "-o", "/dev/full", ZOO)
        self.assertEqual(self.trace.read_bytes(), ZOO.read_bytes())
