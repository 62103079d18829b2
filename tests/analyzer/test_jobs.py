"""Several traces as the ranks of one job."""

from rendering import table_after
from support import ANALYZE, Case
from trace_builder import US, Trace


class Jobs(Case):
    def rank(self, number: int, begins: int, computes: int, **run: object) -> None:
        trace = Trace(**run)
        trace.tables["processes"][0]["pid"] = 100 + number
        work, reduce = trace.kernel("work"), trace.kernel("ncclDevKernel_AllReduce")
        for step in range(20):
            end = trace.launch(work, begins + step * 1000 * US, computes)
            trace.launch(reduce, end, 1000 * US - computes)
        (self.folder / "job").mkdir(exist_ok=True)
        trace.save(self.folder / f"job/trace.{number}.db")

    def test_ranks_give_one_report_whatever_their_clocks_say(self):
        self.rank(2, 0, 500 * US, epoch_ns=10**18)
        self.rank(10, 7_000_300 * US, 900 * US, epoch_ns=5)
        report = self.report(self.folder / "job")
        self.assertEqual(report, self.report("job/trace.10.db", "job/trace.2.db"))
        self.assertEqual(
            (report["totals"]["launches"], report["totals"]["span_ns"]), (80, 40_000 * US)
        )
        self.assertAlmostEqual(report["program"]["serial_fraction"], 0.1)
        balance = report["balance"]
        self.assertEqual(balance["ranks"][balance["straggler"]]["pid"], 110)
        rows = table_after("Kernels", self.markdown("job"))
        self.assertEqual([row["Kernel"] for row in rows], ["work", "ncclDevKernel_AllReduce"])

    def test_one_rank_that_is_cut_short_or_damaged_is_not_passed_over(self):
        self.rank(0, 0, 500 * US)
        self.rank(1, 0, 500 * US, finished=0)
        self.assertFalse(self.report("job")["complete"])
        (self.folder / "job/trace.2.db").touch()
        self.assertRegex(self.execute(ANALYZE, "job", status=2).stderr, "trace.2.db: an empty file")

    def test_too_many_are_refused(self):
        self.rank(0, 0, 500 * US)
        self.execute(ANALYZE, *["job"] * 64)
        self.assertIn("more than 64", self.execute(ANALYZE, *["job"] * 65, status=2).stderr)
