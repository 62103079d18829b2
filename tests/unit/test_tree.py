"""The tree's own rules: which folder may include which, and that the manual matches the product."""

import graphlib
import re
import shlex
import shutil
from collections import Counter, defaultdict
from pathlib import PurePosixPath

from support import ANALYZE, ROOT, Case

MOST_MODULES_IN_A_FOLDER = 15
# The parts of the schema that use neither SQLite nor zlib, and so may run inside the program.
SMALL_SCHEMA = (
    "schema/base/array schema/base/clock schema/base/error schema/base/hash schema/base/hashmap "
    "schema/launch_class schema/records schema/tables schema/tensor_types "
    "schema/operator_settings"
)
LIBRARY = f"{SMALL_SCHEMA} collector/protocol collector/cuda collector/inject"
COLLECTOR = "schema/base collector/protocol"
ANALYSIS = "schema/base schema analyzer/model analyzer/chips"
REPORTS = f"{ANALYSIS} reports"
# What each folder may include besides its own headers: whole folders (without their subfolders),
# single modules, and <other projects' headers> by their names in EXTERNAL.
MAY_INCLUDE = {
    "schema/base": "<libiberty>",
    "schema": "schema/base <sqlite> <zlib>",
    "collector/protocol": f"{SMALL_SCHEMA} collector/cuda/partition",
    "collector/cuda": f"{SMALL_SCHEMA} collector/protocol collector/process/subprocess <cuda>",
    "collector/process": f"{COLLECTOR} collector/cuda/driver_threads",
    "collector/pm_sampler": f"{COLLECTOR} collector/cuda collector/process/subprocess <cuda>",
    "collector/scheduler": f"{COLLECTOR} schema collector/pm_sampler/burst",
    "collector/session": f"{COLLECTOR} schema collector/cuda collector/process collector/scheduler "
    "collector/pm_sampler/client collector/cli/output_file collector/cli/progress <elfutils>",
    "collector/cli": f"{COLLECTOR} schema collector/cuda collector/process collector/scheduler "
    "collector/pm_sampler/client collector/pm_sampler/burst collector/session",
    "collector/inject": f"{LIBRARY} collector/inject/trace collector/inject/control "
    "collector/inject/profile <cuda>",
    "collector/inject/trace": f"{LIBRARY} collector/inject/control collector/inject/profile "
    "collector/inject/sites <cuda>",
    "collector/inject/stacks": f"{LIBRARY} collector/inject/trace/capture_window",
    "collector/inject/sites": f"{LIBRARY} collector/inject/stacks",
    "collector/inject/control": f"{LIBRARY} collector/inject/trace collector/inject/profile <cuda>",
    "collector/inject/profile": f"{LIBRARY} collector/inject/trace <cuda>",
    "analyzer/model": "schema/base schema/records schema/tables",
    "analyzer/chips": "analyzer/model",
    "analyzer/symbols": ANALYSIS,
    "analyzer/operators": ANALYSIS,
    "analyzer/import": f"{ANALYSIS} analyzer/job/align <zlib>",
    "analyzer/import/nsys": f"{ANALYSIS} analyzer/import <sqlite>",
    "analyzer/import/pytorch": f"{ANALYSIS} analyzer/import <json-c> <zlib>",
    # The main scan feeds the events to tallies in four other folders.
    "analyzer/timeline": f"{ANALYSIS} analyzer/counters/samples analyzer/job/balance "
    "analyzer/kernels/totals analyzer/sites",
    "analyzer/sites": f"{ANALYSIS} analyzer/timeline/events",
    "analyzer/phases": f"{ANALYSIS} analyzer/timeline/events",
    "analyzer/counters": f"{ANALYSIS} analyzer/timeline analyzer/kernels/duration_clusters "
    "analyzer/kernels/stalls analyzer/kernels/thresholds analyzer/kernels/totals",
    "analyzer/kernels": f"{ANALYSIS} analyzer/symbols analyzer/timeline analyzer/counters",
    "analyzer/job": f"{ANALYSIS} analyzer/timeline analyzer/import/copy",
    "analyzer/advice": f"{ANALYSIS} analyzer/timeline analyzer/kernels analyzer/advice/rules "
    "analyzer/advice/models",
    "analyzer/advice/models": f"{ANALYSIS} analyzer/advice analyzer/kernels/thresholds "
    "analyzer/operators/operands",
    "analyzer/advice/rules": f"{ANALYSIS} analyzer/kernels",
    "analyzer/compare": f"{ANALYSIS} analyzer analyzer/phases analyzer/kernels/groups",
    "analyzer": f"{ANALYSIS} analyzer/symbols analyzer/timeline analyzer/counters analyzer/kernels "
    "analyzer/phases analyzer/job analyzer/advice analyzer/sites analyzer/operators",
    "analyzer/commands": f"{REPORTS} analyzer analyzer/import analyzer/advice analyzer/compare "
    "analyzer/timeline/excerpt reports/markdown reports/json reports/charts reports/export "
    "<sqlite>",
    "reports": f"{ANALYSIS} analyzer/operators/operands",
    "reports/json": f"{REPORTS} analyzer/operators/operands",
    "reports/charts": f"{REPORTS} reports/markdown/escape",
    "reports/markdown": f"{REPORTS} reports/charts",
    "reports/export": f"{REPORTS} reports/json/writer <sqlite>",
}
EXTERNAL = {
    "<cuda>": "cuda|cupti|nvtx|nvml|nvperf",
    "<elfutils>": "elfutils|dwarf",
    "<json-c>": "json-c",
    "<libiberty>": "libiberty",
    "<sqlite>": "sqlite",
    "<zlib>": "zlib",
}
SOURCES = [
    PurePosixPath(path.relative_to(ROOT))
    for top in ("schema", "collector", "analyzer", "reports")
    for path in sorted((ROOT / top).rglob("*.[ch]"))
]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "tests/README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]


def module_of(path: PurePosixPath) -> str:
    """A .c file and its .h are one module."""
    return str(path.with_suffix(""))


def our_includes(source: PurePosixPath) -> list[PurePosixPath]:
    text = (ROOT / source).read_text("utf-8")
    return [PurePosixPath(header) for header in re.findall(r'#\s*include "(.*\.h)"', text)]


def external_includes(source: PurePosixPath) -> list[str]:
    text = (ROOT / source).read_text("utf-8")
    return [name for name, start in EXTERNAL.items() if re.search(rf"#\s*include <({start})", text)]


class Tree(Case):
    maxDiff = None

    def test_each_folder_includes_only_what_it_may(self):
        self.assertEqual({str(source.parent) for source in SOURCES}, set(MAY_INCLUDE))
        forbidden = []
        for source in SOURCES:
            allowed = {str(source.parent), *MAY_INCLUDE[str(source.parent)].split()}
            forbidden += [
                f"{source} includes {header}"
                for header in our_includes(source)
                if not allowed & {str(header.parent), module_of(header)}
            ]
            forbidden += [
                f"{source} includes {name}"
                for name in external_includes(source)
                if name not in allowed
            ]
        self.assertEqual(forbidden, [])

    def test_no_modules_include_each_other_in_a_circle(self):
        includers = defaultdict(list)
        for source in SOURCES:
            for header in our_includes(source):
                if module_of(header) != module_of(source):
                    includers[module_of(header)].append(module_of(source))
        try:
            graphlib.TopologicalSorter(includers).prepare()
        except graphlib.CycleError as error:
            self.fail(" includes ".join(error.args[1]))

    def test_no_folder_has_too_many_modules(self):
        counts = Counter(str(path.parent) for path in {path.with_suffix("") for path in SOURCES})
        self.assertEqual(
            {folder: count for folder, count in counts.items() if count > MOST_MODULES_IN_A_FOLDER},
            {},
        )

    def test_every_kind_of_finding_is_in_the_manual(self):
        advice = "".join(path.read_text("utf-8") for path in ROOT.glob("analyzer/advice/**/*.c"))
        kinds = set(re.findall(r'\{"([a-z_]+)",\s+"', advice))
        self.assertGreater(len(kinds), 25)
        self.assertLessEqual(
            kinds, set(re.findall(r"`(\w+)`", (ROOT / "docs/internals.md").read_text("utf-8")))
        )

    def test_every_link_in_the_manual_leads_somewhere(self):
        for page in PAGES:
            for target, anchor in re.findall(
                r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
            ):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page.relative_to(ROOT)}: {target}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                    self.assertIn(
                        anchor,
                        [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings],
                    )

    def test_the_readme_links_to_every_page(self):
        linked = set(re.findall(r"\]\(([^)#]+)", PAGES[0].read_text("utf-8")))
        pages = {str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")}
        self.assertEqual(pages - linked, set())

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
