"""The analyzer on real recordings from an H100 or H200."""

import json
import re

import accuracy
import expected
import trace_reader
from support import ANALYZE, ROOT, Case

FOLDER = ROOT / "tests/data/recordings"
ZOO, DEEP, TRAINING = (FOLDER / name for name in ("zoo.db", "zoo-deep.db", "gpt2-train.db"))


FORMATS = {
    "3-deep.db": (3, 120, 26654459),
    "3-ranks.db": (3, 4000, 33054166),
    "3-windows.db": (3, 300, 119520071),
    "3-zoo.db": (3, 284, 81922538),
    "4-sites.db": (4, 2816, 5756726),
    "4-zoo.db": (4, 284, 81925383),
}


class Recordings(Case):
    def test_zoo(self):
        report = self.report(ZOO)
        expected.check_zoo_budgets(self, report, 20)
        expected.check_zoo_stalls(self, report)

    def test_zoo_with_access_counters(self):
        report = self.report(FOLDER / "formats/4-zoo.db")
        expected.check_zoo_budgets(self, report, 20)
        expected.check_zoo_access(self, report)

    def test_wasteful_access_ranks_first_without_a_replay(self):
        for name, kind in (
            ("struct_of_arrays", "uncoalesced"),
            ("strided_rows", "uncoalesced"),
            ("conflicted_tile", "bank_conflicts"),
            ("padded_tile", "bandwidth_roof"),
        ):
            report = self.report(FOLDER / f"access/{name}.db")
            self.assertEqual(
                (report["findings"][0]["kind"], report["nothing_to_fix"]),
                (kind, name == "padded_tile"),
            )

    def test_zoo_deep(self):
        expected.check_zoo_deep(self, self.report(DEEP))

    def test_samples_agree_with_replays(self):
        for name in ("zoo", "streams", "gpt2-graph"):
            reports = [self.report(FOLDER / f"{name}{mode}.db") for mode in ("", "-deep")]
            row, met = accuracy.compare(name, *reports)
            self.assertTrue(met, row)

    def test_a_light_run_gives_the_verdicts_and_totals_of_a_whole_one(self):
        light, whole = (self.report(FOLDER / f"gpt2-graph{mode}.db") for mode in ("-light", ""))
        row, met = accuracy.compare("light", light, self.report(FOLDER / "gpt2-graph-deep.db"))
        self.assertTrue(met and light["complete"], row)
        # They ran 16,000 steps and 2,000, of 134 kernels.
        self.assertEqual(light["totals"]["launches"] - whole["totals"]["launches"], 14000 * 134)
        self.assertAlmostEqual(
            light["totals"]["kernel_ns"] / whole["totals"]["kernel_ns"], 8, delta=0.1
        )

    def test_times_that_cupti_has_spoilt_are_left_out_and_reported(self):
        for name in ("profiled-graph.db", "profiled-graph-tail.db"):
            report = self.report(FOLDER / name)
            expected.check_profiled_graph(self, report)
            self.assert_note(report, "30 launches at the ends of windows")

    def test_page_faults(self):
        self.assert_verdict(
            self.report(FOLDER / "paging.db")["kernels"][0], "latency", "page_faults"
        )

    def test_every_released_format_opens_whole(self):
        """These files are never recorded again: each later release must read them as they are."""
        for name, (version, launches, kernel_ns) in FORMATS.items():
            trace = FOLDER / "formats" / name
            self.assertEqual(
                trace_reader.query(trace, "PRAGMA user_version"), [{"user_version": version}]
            )
            report = self.report(trace)
            self.assertEqual(
                (report["complete"], report["totals"]["launches"], report["totals"]["kernel_ns"]),
                (True, launches, kernel_ns),
            )
        current = re.search(r"FORMAT_VERSION (\d+)", (ROOT / "schema/version.h").read_text())[1]
        self.assertEqual({entry[0] for entry in FORMATS.values()}, set(range(3, int(current) + 1)))

    def test_a_pytorch_run_with_a_graph_and_two_threads_has_its_lines(self):
        report = self.report(FOLDER / "formats/4-sites.db")
        self.assertEqual((report["coverage"]["sites"], report["coverage"]["shapes"]), (1, 1))
        lines = {
            site["line"]: site for site in report["sites"] if site["file"].endswith("medley.py")
        }
        self.assertEqual(lines[23]["function"], "count")
        self.assertGreater(lines[30]["backward_ns"], 0)
        self.assertGreater(lines[17]["launches"], 0)

    def test_planted_faults(self):
        expected.check_planted(self, self.report(FOLDER / "planted.db"))

    def test_training(self):
        expected.check_training(self, self.report(TRAINING))
        expected.check_training_steps(self, TRAINING, 100)

    def test_a_reader_written_from_the_docs_agrees(self):
        for trace in (ZOO, TRAINING):
            totals, kernels = self.report(trace)["totals"], trace_reader.records(trace, "kernel")
            spans = sorted(
                (r["start_ns"], r["end_ns"]) for r in kernels + trace_reader.records(trace, "copy")
            )
            busy, reached = 0, 0
            for start, end in spans:
                busy += max(end - max(start, reached), 0)
                reached = max(reached, end)
            self.assertEqual(totals["launches"], len(kernels))
            self.assertEqual(totals["kernel_ns"], sum(k["end_ns"] - k["start_ns"] for k in kernels))
            self.assertEqual((totals["busy_ns"], totals["span_ns"]), (busy, reached - spans[0][0]))

    def test_they_are_small_and_name_no_machine(self):
        for trace in FOLDER.rglob("*.db"):
            self.assertLess(trace.stat().st_size, 2_000_000)
            texts = trace_reader.strings(trace) + [
                str(trace_reader.query(trace, f"SELECT * FROM {table}"))
                for table in ("run", "processes", "notes")
            ]
            files = {file for stack in trace_reader.stacks(trace).values() for file, *_ in stack}
            self.assertNotIn("/", "".join(text for text in texts if text not in files))
            self.assertFalse([file for file in files if file.startswith(("/", "."))])

    def test_the_report_has_its_sections_in_order(self):
        text = self.markdown(TRAINING)
        self.assertEqual(
            re.findall("^## (.*)", text, re.MULTILINE),
            ["What to do", "Where the time went", "Kernels", "Detail", "How this was measured"],
        )
        self.assertNotRegex(text, r"\b(nan|inf)\b")

    def test_options(self):
        names = [k["name"] for k in self.report(ZOO, "--kernel", "^fp(32|64)")["kernels"]]
        self.assertEqual(sorted(names), ["fp32_fma", "fp64_fma"])
        self.assertEqual(self.markdown(ZOO, "--top", "3").count("</code></summary>"), 3)

    def test_the_docs_name_every_json_field(self):
        def keys(value):
            children = (
                value.values()
                if isinstance(value, dict)
                else value
                if isinstance(value, list)
                else []
            )
            return set(value if isinstance(value, dict) else []).union(*map(keys, children))

        pages = ("docs/reference/json.md", "schema/schema.sql")
        docs = "".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
        diff = self.execute(ANALYZE, "diff", "--format=json", "--fail-over=5%", ZOO, ZOO).stdout
        self.assertEqual(
            keys([self.report(TRAINING), self.report(FOLDER / "planted.db"), json.loads(diff)])
            - set(re.findall(r"\w+", docs)),
            set(),
        )
