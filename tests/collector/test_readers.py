"""A trace can be read while it is written, by anyone, and neither side needs file locks."""

import contextlib
import signal
import sqlite3
import subprocess
import time

from support import ANALYZE, BUILD, PROGRAM, ROOT, Collecting

# In these builds, FAULT_NO_LOCKS makes every lock fail.
FAULTY_COLLECT, FAULTY_ANALYZE = BUILD / "faulty/bin/gpucollect", BUILD / "faulty/bin/gpuanalyze"


class LiveReaders(Collecting):
    def await_launches(self, count: int) -> None:
        deadline = time.monotonic() + 30
        while self.report()["totals"]["launches"] < count:
            self.assertLess(time.monotonic(), deadline)

    def test_a_reader_that_never_lets_go_delays_no_commit(self):
        running = self.start("start threads:4 say:1 await_line threads:4 await_line new_kernel:5")
        running.stdout.readline()
        self.await_launches(4000)
        with (
            subprocess.Popen(
                [ANALYZE, "sql", self.trace, "SELECT * FROM launches"], stdout=subprocess.PIPE
            ) as paged,
            contextlib.closing(sqlite3.connect(self.trace, isolation_level=None)) as db,
        ):
            paged.stdout.readline()
            db.executescript("BEGIN; SELECT count(*) FROM chunks")
            print(file=running.stdin, flush=True)
            self.await_launches(8000)
            running.communicate("\n", timeout=30)
            self.assertEqual((running.returncode, len(paged.stdout.readlines())), (0, 4000))
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 8005))

    def test_readers_see_whole_commits_and_corrupt_none(self):
        running = self.start("start say:1" + " threads:2 nap:100" * 25, "--timeline-only")
        running.stdout.readline()
        counts = []
        while running.poll() is None:
            counts.append(self.report()["totals"]["launches"])
            with contextlib.closing(sqlite3.connect(self.trace)) as db:
                self.assertEqual(db.execute("PRAGMA quick_check").fetchone(), ("ok",))
        self.assertEqual(counts, sorted(counts))
        self.assertGreater(len(set(counts)), 3)
        self.assertEqual(self.report()["totals"]["launches"], 50000)

    def test_lines_that_never_resolve_cost_only_themselves(self):
        self.environment["MOCK_LINES_HANG"] = "1"
        running = self.start("start loop:40 say:1")
        running.stdout.readline()
        while not self.report()["complete"]:
            self.assertIsNone(running.poll())
        self.assertIsNone(running.poll())
        self.assertEqual(running.wait(timeout=60), 0)
        self.assert_note(self.report(), "source lines are missing.*took too long")

    def test_a_trace_in_wal_mode_opens(self):
        self.collect("start new_kernel:3")
        with contextlib.closing(sqlite3.connect(self.trace)) as db:
            db.execute("PRAGMA journal_mode = WAL")
        self.assertEqual(self.report()["totals"]["launches"], 3)


class WithoutLocks(Collecting):
    def setUp(self):
        super().setUp()
        self.environment["FAULT_NO_LOCKS"] = "1"

    def begin(self, steps: str) -> subprocess.Popen:
        return self.start(steps, "--timeline-only", collector=FAULTY_COLLECT)

    def test_a_trace_is_read(self):
        zoo = ROOT / "tests/data/recordings/zoo.db"
        self.assertEqual(self.execute(FAULTY_ANALYZE, zoo).stdout, self.markdown(zoo))

    def test_a_run_is_recorded_and_a_running_one_is_left_alone(self):
        first = self.begin("start new_kernel:3 say:1 await_line")
        first.stdout.readline()
        refused = self.execute(FAULTY_COLLECT, "echo", status=125)
        self.assertEqual((refused.stdout, "another gpucollect" in refused.stderr), ("", True))
        first.communicate("\n")
        killed = self.begin("start new_kernel:4 say:1 await_line")
        killed.stdout.readline()
        killed.send_signal(signal.SIGKILL)
        killed.communicate("\n")
        self.execute(FAULTY_COLLECT, PROGRAM, "start", "new_kernel:5")
        for name, launches in (("trace.db.1", 3), ("trace.db", 5)):
            report = self.report(self.folder / name)
            self.assertEqual((report["complete"], report["totals"]["launches"]), (True, launches))

    def test_of_runs_that_name_one_file_none_is_lost(self):
        self.collect("start new_kernel:9")
        runs = [self.begin(f"say:1 start new_kernel:{n} nap:600") for n in range(1, 9)]
        ended = [(running.communicate()[0], running.returncode) for running in runs]
        self.assertLessEqual(set(ended), {("1\n", 0), ("", 125)})
        kept = [self.report(path)["totals"]["launches"] for path in self.folder.glob("trace.db*")]
        worked = [n + 1 for n, (_, status) in enumerate(ended) if not status]
        self.assertEqual(sorted(kept), [*worked, 9])
