"""The tree's own rules: which part may use which, and that the manual's commands work."""

import re
import shlex
import shutil

from support import ANALYZE, ROOT, Case

RESULT_TYPES = r"analyzer/model/"
CUDA, STORAGE = r"cuda|cupti|nvtx|nvml", r"sqlite|zlib|libdeflate|libiberty|json-c"
SMALL_PARTS = r"schema/(base/(array|clock|error|hash|hashmap)|api_roles|records|tables)\.h"
# The first folder that holds a file says which of our headers it may include, and which others not.
RULES = {
    "schema/": ("schema/", CUDA),
    "collector/inject/": (rf"collector/(cuda|protocol|inject)/|{SMALL_PARTS}", STORAGE),
    "collector/": (r"collector/(?!inject/)|schema/", "json-c"),
    "analyzer/commands/": ("analyzer/|reports/|schema/", CUDA),
    "analyzer/": (r"analyzer/(?!commands/)|schema/", CUDA),
    "reports/": (rf"reports/|schema/|{RESULT_TYPES}", CUDA),
}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


class Tree(Case):
    def test_dependencies_point_one_way(self):
        sources = [path for folder in RULES for path in (ROOT / folder).rglob("*.[ch]")]
        self.assertGreater(len(sources), 200)
        for path in sources:
            name = str(path.relative_to(ROOT))
            ours, barred = next(rule for folder, rule in RULES.items() if name.startswith(folder))
            for mark, header in re.findall(r'#include (["<])(.*\.h)', path.read_text("utf-8")):
                self.assertTrue(
                    re.match(ours, header) if mark == '"' else not re.match(barred, header),
                    f"{name} includes {header}",
                )

    def test_every_finding_has_a_heading_and_a_rule_in_the_manual(self):
        advice = "".join(path.read_text("utf-8") for path in ROOT.glob("analyzer/advice/*.c"))
        kinds = set(re.findall(r'\{"([a-z_]+)"[,}]', advice))
        headings = re.findall(
            r'\{"([a-z_]+)", "', (ROOT / "reports/markdown/summary.c").read_text("utf-8")
        )
        self.assertEqual(kinds, set(headings))
        self.assertLessEqual(
            kinds, set(re.findall(r"`(\w+)`", (ROOT / "docs/internals.md").read_text("utf-8")))
        )

    def test_every_link_in_the_manual_leads_somewhere(self):
        for page in PAGES:
            for target, anchor in re.findall(
                r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
            ):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page.name}: {target}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                    self.assertIn(
                        anchor,
                        [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings],
                    )

    def test_the_readme_quotes_the_real_report(self):
        quoted = re.findall(r"^> ?(.*)", PAGES[0].read_text("utf-8"), re.MULTILINE)
        self.assertGreater(len(quoted), 2)
        self.assertIn("\n".join(quoted), (ROOT / "docs/examples/report.md").read_text("utf-8"))

    def test_the_manuals_commands_run(self):
        for name in ("trace.db", "base.db", "new.db", "trace.0.db", "trace.1.db"):
            shutil.copyfile(ROOT / "tests/data/recordings/gpt2-train.db", self.folder / name)
        text = "".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
        blocks = "\n".join(text.split("```")[1::2])
        pattern = r"""^ *(?:build/bin/)?gpuanalyze ((?:"[^"]*"|'[^']*'|[^\n#])*)"""
        commands = [
            words
            for words in re.findall(pattern, blocks, re.MULTILINE)
            if not re.search(r"\b(TRACE|BASE|FILE)\b|\$", words)
        ]
        self.assertGreater(len(commands), 8)
        for words in commands:
            with self.subTest(words):
                self.execute("sh", "-c", f"{shlex.quote(str(ANALYZE))} {words}")
