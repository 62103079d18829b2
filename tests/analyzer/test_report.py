"""The report as a page: golden copies, its tables as rendered, and its figures."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree

from rendering import rendered, table_after
from support import ANALYZE, ROOT, Case
from trace_builder import US, Trace

ZOO = ROOT / "tests/data/recordings/zoo.db"


class Page(Case):
    def test_goldens_and_the_manuals_examples_are_current(self):
        self.execute(ROOT / "tests/data/goldens.sh", ANALYZE, self.folder)
        fresh = sorted(path for path in self.folder.rglob("*") if path.is_file())
        self.assertEqual(len(fresh), 11)
        for path in fresh:
            shown = rendered if path.suffix == ".md" else str
            kept = ROOT / path.relative_to(self.folder)
            self.assertEqual(
                shown(path.read_text("utf-8")), shown(kept.read_text("utf-8")), "run make examples"
            )

    def test_the_kernel_table_says_what_the_json_says(self):
        rows, kernels = table_after("Kernels", self.markdown(ZOO)), self.report(ZOO)["kernels"]
        self.assertEqual(
            [(row["Kernel"], re.match(r"\w+", row["Limit"])[0]) for row in rows],
            [(kernel["short_name"], kernel["budget"]) for kernel in kernels if kernel["phases_ns"]],
        )

    def test_tables_line_up_in_a_terminal(self):
        tables = re.findall(r"(?:^\|.*\n)+", self.markdown(ZOO), re.MULTILINE)
        self.assertEqual([len(set(map(len, table.splitlines()))) for table in tables], [1, 1, 1, 1])

    def test_any_locale_gives_the_same_bytes(self):
        plain = self.markdown(ZOO)
        for locale in ("C", "de_DE.UTF-8", "tr_TR.ISO-8859-9"):
            self.environment["LC_ALL"] = locale
            self.assertEqual(self.markdown(ZOO), plain)

    def test_figures_go_beside_a_file_and_a_paste_links_to_nothing(self):
        (self.folder / "a.b").mkdir()
        path = self.folder / "a.b/my (best) report.md"
        self.assertEqual(self.execute(ANALYZE, "-o", path, ZOO).stdout, "")
        text = path.read_text("utf-8")
        links = [unquote(link) for link in re.findall('<img src="(.*?)"', rendered(text))]
        self.assertEqual(
            links, [f"my (best) report-{kind}.svg" for kind in ("timeline", "roofline", "stalls")]
        )
        self.assertEqual(re.sub(r"\n!\[.*\n", "", text), self.markdown(ZOO))
        timeline, *others = (ElementTree.parse(path.parent / link).getroot() for link in links)
        numbers = [int(label.text) for label in timeline if label.get("class") == "on"]
        self.assertEqual(sorted(numbers), list(range(1, 15)))
        for figure in others:
            self.assertIn("dram_triad", list(figure.itertext()))

    def test_what_was_not_measured_has_no_column_and_no_chart(self):
        trace = Trace()
        trace.launch(trace.kernel("k"), 0, 50 * US)
        self.execute(ANALYZE, "-o", "report.md", trace.save(self.trace))
        (row,) = table_after("Kernels", (self.folder / "report.md").read_text("utf-8"))
        self.assertEqual(list(row), ["#", "Kernel", "Time", "Serial", "Occupancy"])
        self.assertEqual([path.name for path in self.folder.glob("*.svg")], ["report-timeline.svg"])
