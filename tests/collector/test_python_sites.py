"""Python's stacks and PyTorch's operators, on the mock GPU.

They run on this Python, and with `make test-python` on each of those in TEST_PYTHONS.
"""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import trace_reader
from support import (
    ANALYZE,
    COLLECT,
    PROGRAM,
    PYTHONS,
    ROOT,
    WITH_TORCH,
    Collecting,
    needs_pytorch,
    planted_lines,
)

LINES = planted_lines(ROOT / "tests/workloads/python_lines.py")


class PythonCase(Collecting):
    def setUp(self):
        super().setUp()
        package = self.folder / "site-packages/cupy"
        package.mkdir(parents=True)
        shutil.copy(ROOT / "tests/support/mock_gpu.py", package)
        (package / "__init__.py").touch()
        self.environment["PYTHONPATH"] = str(package.parent)

    def run_python(self, python: str, script: str, *arguments: str, options: str = "") -> str:
        """A sanitized library can be loaded only after its runtime."""
        shutil.copy(ROOT / "tests/workloads" / script, self.folder)
        runtime = re.findall(r"/\S+libasan\S+", subprocess.getoutput(f"ldd '{PROGRAM}'"))
        preload = [f"LD_PRELOAD={path}" for path in runtime] + ["ASAN_OPTIONS=detect_leaks=0"]
        self.trace.unlink(missing_ok=True)
        words = ["--timeline-only", *options.split(), "env", *preload, python, script, *arguments]
        return self.execute(COLLECT, *words).stdout

    def lines(self, python: str, name: str, options: str = "") -> dict:
        self.output = self.run_python(python, "python_lines.py", name, options=options)
        return self.report()


class Stacks(PythonCase):
    def test_every_stack_is_the_one_that_python_reports(self):
        for python in PYTHONS:
            with self.subTest(python):
                expected = json.loads(self.run_python(python, "python_stacks.py"))
                stacks, recorded = trace_reader.stacks(self.trace), defaultdict(list)
                for call in trace_reader.records(self.trace, "call"):
                    if call["role"] == 0:
                        recorded[str(call["thread"])].append(stacks.get(call["site"], []))
                self.assertEqual(recorded.keys(), expected.keys())
                self.assertGreater(sum(map(len, expected.values())), 2500)
                for thread, wanted in expected.items():
                    for stack, truth in zip(recorded[thread], wanted, strict=True):
                        self.assertEqual(
                            [frame[1:] for frame in stack], [tuple(f[1:]) for f in truth]
                        )
                        for frame, true_frame in zip(stack, truth, strict=True):
                            self.assertTrue(f"/{true_frame[0]}".endswith(f"/{frame[0]}"), frame)
                files = {frame[0] for stack in stacks.values() for frame in stack}
                self.assertLessEqual({"python_stacks.py", "threading.py", "🚀/made_3.py"}, files)

    def test_no_absolute_path_is_stored(self):
        self.lines(PYTHONS[0], "starved")
        self.assertIn("cupy/mock_gpu.py", trace_reader.strings(self.trace))
        for private in (self.folder.name, Path(PYTHONS[0]).parents[1]):
            self.assertNotIn(str(private).encode(), self.trace.read_bytes())

    def test_no_sites_stores_no_stack(self):
        report = self.lines(PYTHONS[0], "starved", "--no-sites")
        self.assertEqual((report["sites"], report["coverage"]["sites"]), ([], None))
        self.assertNotIn(b"python_lines", self.trace.read_bytes())

    def test_idle_time_goes_to_the_line_that_the_host_is_at(self):
        for python in PYTHONS:
            with self.subTest(python):
                report = self.lines(python, "starved")
                best, line = report["findings"][0], report["sites"][0]
                self.assertEqual((best["kind"], best["site"]), ("host_bound", 0))
                self.assertEqual((line["function"], line["line"]), ("load", LINES["load"]))
                self.assertGreater(line["idle_ns"], 0.7 * report["phases"][0]["span_ns"])

    def test_a_graphs_nodes_keep_the_lines_of_their_capture(self):
        for options in ("", "--delay 0.3"):
            with self.subTest(options):
                report = self.lines(PYTHONS[0], "graph", options)
                lines = {
                    k["short_name"]: report["sites"][k["site"]]["line"] for k in report["kernels"]
                }
                self.assertEqual(lines, {name: LINES[name] for name in ("light", "heavy")})


@needs_pytorch
class Operators(PythonCase):
    def operators(self, report: dict) -> dict:
        """The launches of each line, operator, list of shapes and pass."""
        names = {number: name for name, number in LINES.items()}
        return {
            (
                names.get(report["sites"][use["site"]]["line"]),
                use["name"],
                str(use["shapes"]),
                use["backward"],
            ): use
            for use in report["operators"]
        }

    def test_operators_have_their_shapes_and_backward_work_has_its_forward_line(self):
        for python in WITH_TORCH:
            with self.subTest(python):
                report = self.lines(python, "model")
                found, steps = self.operators(report), report["phases"][0]["steps"]
                self.assertEqual(
                    {key for key, use in found.items() if use["launches"] >= steps},
                    {
                        ("small", "aten::mm", "[[8, 16], [16, 16]]", False),
                        ("small", "aten::mm", "[[16, 8], [8, 16]]", True),
                        ("large", "aten::mm", "[[4, 16], [16, 512]]", False),
                        ("large", "aten::mm", "[[16, 4], [4, 512]]", True),
                        ("large", "aten::mm", "[[4, 512], [512, 16]]", True),
                        ("view", "aten::slice_backward", "[[4, 16]]", True),
                        ("list", "aten::_foreach_mul_", "[[70]]", False),
                    },
                )
                self.assertTrue(all(use["inferred"] for use in report["operators"][:3]))
                self.assertEqual(report["operators"][0]["types"], ["f32", "f32"])
                self.assertGreater(
                    min(report["coverage"]["sites"], report["coverage"]["shapes"]), 0.99
                )
                sql = "SELECT line, inputs FROM sites WHERE operator = 'fused'"
                self.assertIn(
                    f'{LINES["triton"]},"bf16[3,5] f32[16,16]"',
                    self.execute(ANALYZE, "sql", self.trace, sql).stdout,
                )

    def test_settings_follow_the_tensors(self):
        for python in WITH_TORCH:
            with self.subTest(python):
                self.lines(python, "settings")
                self.assertLessEqual(
                    {
                        "f32[2,4,6,6] f32[2,3,8,8] f32[4,3,3,3] transposed=0 output_mask=0,1,0",
                        "f32[2,3,8,8] kernel_size=3,3 stride=2,1 padding=1,1",
                        "f32[2,3,8,8] s64[1] dim=-4",
                    },
                    set(trace_reader.strings(self.trace)),
                )

    def test_settings_are_where_pytorchs_schemas_have_them(self):
        table = (ROOT / "schema/operator_settings.c").read_text()
        rows = dict(re.findall(r'\{"(\w+)",\s*\{(\{.*?\})\}\}', table, re.DOTALL))
        script = (
            "import json, sys, torch; print(json.dumps({name: [argument.name for argument in "
            "getattr(torch.ops.aten, name).default._schema.arguments] "
            "for name in sys.argv[1:] if hasattr(torch.ops.aten, name)}))"
        )
        checked = set()
        for python in WITH_TORCH:
            schemas = json.loads(subprocess.check_output([python, "-c", script, *rows]))
            for name, arguments in schemas.items():
                for setting, position in re.findall(r'"(\w+)", (\d+)', rows[name]):
                    self.assertEqual(arguments[int(position)], setting, (python, name))
                checked.add(name)
        self.assertEqual(checked, rows.keys())
        self.assertGreater(len(rows), 15)

    def test_the_loader_and_the_optimizer_are_recognised_by_their_frames(self):
        for python in WITH_TORCH:
            for name, words in (
                ("no_workers", "Give it num_workers"),
                ("one_worker", "Raise num_workers"),
                ("new_workers", "persistent_workers"),
                ("adam", "fused=True"),
            ):
                with self.subTest(python, name=name):
                    texts = [finding["text"] for finding in self.lines(python, name)["findings"]]
                    self.assertIn(words, " ".join(texts))

    def test_shapes_that_vary_are_not_inferred(self):
        for python in WITH_TORCH:
            with self.subTest(python):
                uses = self.lines(python, "varying")["operators"]
                self.assertGreater(len([use for use in uses if use["shapes"]]), 2)
                inferred = [(use["name"], use["shapes"]) for use in uses if use["inferred"]]
                self.assertEqual(inferred, [("aten::mm", None)])

    def test_pytorchs_own_profiler_still_sees_every_operator(self):
        for python in WITH_TORCH:
            with self.subTest(python):
                self.assertGreater(self.lines(python, "profiled")["coverage"]["shapes"], 0.99)
                self.assertEqual(self.output, "1500\n")
