"""Names are shown short and distinct, and stay text whatever they hold."""

import contextlib
import csv
import html
import json
import re
import sqlite3
from xml.etree import ElementTree

from rendering import rendered, table_after
from support import ANALYZE, Case
from trace_builder import Trace

NASTY = [
    "a|b",
    "`x``",
    "<img src=x>",
    "line\nbreak",
    "\x1b[31mred",
    "**b** [l](u)",
    "</code></summary>",
    "a\\|b",
    '=cmd("x", 1)',
    "@all &amp;",
]
SHOWN = [re.sub("[\n\x1b]", lambda found: f"\\x{ord(found[0]):02x}", name) for name in NASTY]


class Text(Case):
    def named(self, names: list, **run: object) -> dict:
        trace = Trace(**run)
        for at, name in enumerate(names):
            trace.launch(trace.kernel(name, 1), at * 1000, 1000)
        return self.report(trace.save(self.trace))

    def test_markup_in_names_is_rendered_as_text(self):
        report = self.named([*NASTY, b"bad\xff\xfe"], title="<b>*t*</b> | #")
        self.assertEqual([k["name"] for k in report["kernels"]][:-1], NASTY)
        other = Trace()
        other.launch(other.kernel("k"), 0, 1000)
        diff = self.execute(
            ANALYZE, "diff", other.save(self.folder / "other.db"), self.trace
        ).stdout
        for text in (self.markdown(), diff):
            self.assertNotIn("\x1b", text)
            self.assertNotRegex(rendered(text), "<img|<a |<b>|<em>t")
            self.assertIn(
                "<b>*t*</b> | #", html.unescape(re.search("<h1>(.*)</h1>", rendered(text))[1])
            )
            self.assertLessEqual(
                set(SHOWN), {row["Kernel"] for row in table_after("Kernels", text)}
            )

    def test_names_stay_text_in_figures_and_exports(self):
        trace = Trace()
        trace.tables["devices"][0] |= {
            "name": b'<\xff"',
            "memory_clock_khz": 10**6,
            "memory_bus_bits": 64,
        }
        for at, name in enumerate([*NASTY, b"bad\xff\xfe", "\uffff]]>"]):
            end = trace.launch(
                trace.kernel(name), at * 10**5, 10**5, fp32=0.8, issue=0.8, lanes=0.8
            )
            trace.range(name, at * 10**5, end)
            trace.row(
                "stalls", device=0, function=trace.name(name), reason=trace.name(name), samples=99
            )
        trace.sample(0, end, 20_000)
        self.execute(ANALYZE, "-o", "r.md", trace.save(self.trace))
        for figure in ("roofline", "stalls"):
            root = ElementTree.parse(self.folder / f"r-{figure}.svg").getroot()
            self.assertLessEqual(set(SHOWN), set(root.itertext()))
        for form in ("csv", "sqlite", "perfetto"):
            self.execute(ANALYZE, "export", "--format", form, "-o", form, self.trace)
        ranges = self.execute(ANALYZE, "sql", self.trace, "SELECT name FROM ranges").stdout
        for text in ((self.folder / "csv").read_text("utf-8"), ranges):
            names = [row["name"] for row in csv.DictReader(text.splitlines())]
            self.assertEqual(
                names[: len(SHOWN)], ["'" * (name[0] in "=@") + name for name in SHOWN]
            )
        with contextlib.closing(sqlite3.connect(self.folder / "sqlite")) as db:
            for table, column in (
                ("kernels", "name"),
                ("launches", "short_name"),
                ("ranges", "name"),
            ):
                names = [name for (name,) in db.execute(f"SELECT {column} FROM {table}")]
                self.assertEqual(names[:-1], [*NASTY, r"bad\xff\xfe"])
        events = json.loads((self.folder / "perfetto").read_text("utf-8"))["traceEvents"]
        for category in ("kernel", "range"):
            names = [event["name"] for event in events if event.get("cat") == category]
            self.assertEqual(names[: len(NASTY)], NASTY)

    def test_names_are_shortened_to_what_a_person_knows(self):
        native, lambda_ = (
            "at::native::",
            "(at::TensorIteratorBase&)::{lambda()#2}::operator()() const",
        )
        each, gelu = "vectorized_elementwise_kernel", "GeluCUDAKernelImpl"
        known = {
            f"void {native}{each}<4, {native}{gelu}{lambda_}>(int)": f"{each}<{gelu}>",
            f"void fill<(int)4, {native}FillFunctor<float>>(T1)": "fill<FillFunctor> [float]",
            f"void fill<(int)4, {native}FillFunctor<c10::Half>>(T1)": "fill<FillFunctor> [Half]",
            "void cutlass::Kernel2<cutlass_80_gemm_64x64_tn>(Params)": "cutlass_80_gemm_64x64_tn",
            "std::enable_if<!(false), void>::type ns::<unnamed>::solve<3>(int)": "solve<3>",
            "(anonymous namespace)::total(float*)": "total",
            "triton_poi_fused_add_0_0d1d2de": "triton_poi_fused_add_0",
            "__main__::add_to[abi:v1][abi:cw51cXTL](Array<double, 1, C>)": "add_to",
            "my kernel (second try)": "my kernel (second try)",
        }
        kernels = self.named(list(known))["kernels"]
        self.assertEqual({k["name"]: k["short_name"] for k in kernels}, known)

    def test_102_kernels_that_share_three_names_stay_distinct(self):
        names = [
            f"void {base}<Op, {i % 2}, {i % 3}, {i % 5}, {i}>(int)"
            for base in "abc"
            for i in range(33)
        ]
        names += ["a<Op> [0, 0] #2", "a<Op> [0, 0]", "a<Op>"]
        shown = [
            row["Kernel"]
            for row in table_after(
                "Kernels", self.named(names) and self.markdown(None, "--top", "102")
            )
        ]
        self.assertEqual(len(set(shown)), 102)
        self.assertLess(max(map(len, shown)), 25)

    def test_names_are_demangled_and_distinct(self):
        kernels = self.named(
            ["_ZN2ns4workIfEEvPT_", "_Z4worki", "_Z4workf", "k" * 5000, "k" * 5001]
        )["kernels"]
        self.assertEqual(kernels[0]["name"], "void ns::work<float>(float*)")
        self.assertEqual(
            [k["short_name"] for k in kernels[:3]], ["work<float>", "work [int]", "work [float]"]
        )
        self.assertEqual(len({k["short_name"] for k in kernels}), 5)
        self.assertLess(max(len(k["short_name"]) for k in kernels), 80)

    def test_a_name_built_to_exhaust_the_demangler_stays_as_it_is(self):
        name = "_Z1f" + "P" * 60000 + "i"
        self.assertEqual(self.named([name])["kernels"][0]["name"], name)

    def test_ten_thousand_kernels_fit_a_pull_request(self):
        report = self.named([f"kernel_{i}_" + "x" * 200 for i in range(10000)])
        text = self.markdown(None, "--top", "10000")
        self.assertEqual(len(report["kernels"]), 10000)
        self.assertLess(len(text), 65536)
        self.assertIn("more, all in the JSON", text)
