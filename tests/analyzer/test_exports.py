"""The exports and sql hold what the trace and the report hold."""

import csv
import io
import json
import random
from collections import Counter, defaultdict
from decimal import Decimal

import trace_reader
from support import ANALYZE, ROOT, Case
from trace_builder import Trace

ZOO, TRAINING = (ROOT / "tests/data/recordings" / name for name in ("zoo.db", "gpt2-train.db"))


class Exports(Case):
    def sql(self, query: str, trace=TRAINING) -> list[dict]:
        return list(csv.DictReader(io.StringIO(self.execute(ANALYZE, "sql", trace, query).stdout)))

    def events(self, trace) -> list[dict]:
        self.execute(ANALYZE, "export", "--format", "perfetto", "-o", "out.json", trace)
        text = (self.folder / "out.json").read_text("utf-8")
        return json.loads(text, parse_float=Decimal)["traceEvents"]

    def test_csv_has_the_jsons_figures_and_leaves_unknowns_empty(self):
        text = self.execute(ANALYZE, "export", "--format", "csv", ZOO).stdout
        rows = list(csv.DictReader(io.StringIO(text)))
        for row, kernel in zip(rows, self.report(ZOO)["kernels"], strict=True):
            self.assertEqual(
                (row["name"], row["budget"], int(row["total_ns"]), int(row["grid_x"])),
                (kernel["name"], kernel["budget"], kernel["total_ns"], kernel["grid"][0]),
            )
            self.assertEqual(float(row["throughput_dram"]), kernel["throughput"]["dram"])
            self.assertEqual(row["leading_stall"] == "", kernel["stalls"] is None)

    def test_sqlite_has_every_record_and_can_be_written_again(self):
        target = self.folder / "it's flat.db"
        for trace in (ZOO, TRAINING):
            self.execute(ANALYZE, "export", "--format", "sqlite", "-o", target, trace)
        for table, kind in (
            ("launches", "kernel"),
            ("copies", "copy"),
            ("calls", "call"),
            ("ranges", "range"),
            ("samples", "sample"),
            ("pauses", "pause"),
        ):
            rows = trace_reader.query(target, f"SELECT start_ns, end_ns FROM {table}")
            self.assertEqual(
                Counter((row["start_ns"], row["end_ns"]) for row in rows),
                Counter((r["start_ns"], r["end_ns"]) for r in trace_reader.records(TRAINING, kind)),
            )
        differing = (
            "SELECT id FROM kernels JOIN launches ON kernel = id "
            "GROUP BY id HAVING sum(duration_ns) != total_ns"
        )
        self.assertEqual(trace_reader.query(target, differing), [])
        columns = (
            "SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.name IN ('launches', 'copies', 'calls', 'ranges', 'pauses', 'stalls')"
        )
        manual = (ROOT / "docs/import-export.md").read_text("utf-8")
        for row in trace_reader.query(target, columns):
            self.assertIn(f"`{row['name']}`", manual)

    def test_sql_joins_launches_to_their_calls_and_reads_shares(self):
        (row,) = self.sql(
            "SELECT count(*) AS n, sum(l.duration_ns) AS ns FROM launches l "
            "JOIN calls USING (pid, correlation) WHERE role = 'launch'"
        )
        totals = self.report(TRAINING)["totals"]
        self.assertEqual((int(row["n"]), int(row["ns"])), (totals["launches"], totals["kernel_ns"]))
        most = max(sample["dram"] for sample in trace_reader.records(ZOO, "sample"))
        self.assertEqual(
            float(self.sql("SELECT max(dram) AS m FROM samples", ZOO)[0]["m"]), most / 1e4
        )

    def test_sql_refuses_what_is_no_query(self):
        for query, cause in (
            ("SELECT * FROM absent", "no such table.*launches"),
            ("DELETE FROM kernels", "only read"),
            ("ATTACH 'made.db' AS other", "only read"),
            ("VACUUM INTO 'made.db'", "only read"),
            ("SELECT 1; SELECT 2", "one statement"),
            ("", "one statement"),
        ):
            self.assertRegex(self.execute(ANALYZE, "sql", ZOO, query, status=2).stderr, cause)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_perfetto_has_streams_ranges_counters_and_verdicts(self):
        events, report = self.events(TRAINING), self.report(TRAINING)
        times: Counter[str] = Counter()
        for event in events:
            if event.get("cat") == "kernel":
                times[event["args"]["budget"]] += event["dur"] * 1000
        for kernel in report["kernels"]:
            times[kernel["budget"]] -= kernel["total_ns"]
        self.assertEqual(set(times.values()), {0})
        self.assertEqual(sum(event["name"] == "backward" for event in events), 103)
        self.assertIn("Stream 7", [e["args"]["name"] for e in events if e["name"] == "thread_name"])
        dram = [event["args"]["dram"] for event in events if event["ph"] == "C"]
        self.assertEqual(sum(share >= 0 for share in dram), report["coverage"]["counter_samples"])
        self.assertEqual(dram[-1], -1)

    def test_slices_that_overlap_get_lanes_in_which_they_nest(self):
        trace, chance = Trace(), random.Random(5)
        kernel = trace.kernel("k")
        for _ in range(400):
            start, length = 10 * chance.randrange(300), 10 * chance.randrange(1, 30)
            trace.launch(kernel, start, length)
            trace.range("r", start, start + length)
        lanes = defaultdict(list)
        for event in self.events(trace.save(self.trace)):
            if event["ph"] == "X":
                lanes[event["cat"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
        self.assertEqual(sum(map(len, lanes.values())), 800)
        for (category, _), slices in lanes.items():
            for at, (start, end) in enumerate(slices):
                for later, last in slices[at + 1 :]:
                    nested = last <= end or later == start
                    self.assertTrue(later >= end or (category == "range" and nested))
