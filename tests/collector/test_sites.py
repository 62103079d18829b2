"""Native stacks, and operators from cuBLAS and XLA, on the mock GPU."""

import shutil

import trace_reader
from support import COLLECT, PROGRAM, ROOT, Collecting, planted_lines

LINES = planted_lines(ROOT / "tests/support/mock_cuda/program.c")


class Sites(Collecting):
    def record(self, steps: str, program=PROGRAM) -> dict:
        self.output = self.execute(COLLECT, "--timeline-only", program, *steps.split()).stdout
        return self.report()

    def without(self, what: str):
        """A copy of the program, stripped with this option."""
        program = shutil.copy(PROGRAM, self.folder)
        self.execute("strip", what, program)
        return program

    def callers(self, kind: str) -> list[int]:
        """The line in the function `lines` from which each record comes."""
        stacks = trace_reader.stacks(self.trace)
        return [
            next(line for _, function, line in stacks[record["site"]] if function == "lines")
            for record in trace_reader.records(self.trace, kind)
        ]

    def test_every_launch_has_its_line_though_few_are_unwound(self):
        self.record("start lines:3000")
        step = [LINES[name] for name in ("first", "second", "heavy")]
        self.assertEqual(self.callers("kernel"), step * 3000)
        self.assertEqual(self.callers("copy"), [LINES["copy"]] * 3000)
        self.assertNotIn(str(ROOT).encode(), self.trace.read_bytes())

    def test_without_debug_information_there_are_functions(self):
        report = self.record("start lines:10", self.without("--strip-debug"))
        frames = [frame for site in report["sites"] for frame in site["stack"]]
        self.assertIn({"file": "program", "line": None, "function": "lines"}, frames)
        self.assert_note(report, "build with -g")

    def test_without_symbols_a_note_says_so(self):
        program = self.without("--strip-all")
        report = self.record("start lines:10", program)
        self.assertEqual((report["complete"], report["sites"]), (True, []))
        self.assert_note(report, "has no symbols")

    def test_a_program_that_is_deleted_during_the_run_keeps_its_lines(self):
        program = shutil.copy(PROGRAM, self.folder)
        self.execute(COLLECT, "sh", "-c", './program start lines:3 nap:600 && rm "$0"', program)
        self.assertEqual(self.callers("copy"), [LINES["copy"]] * 3)

    def test_a_product_has_the_sizes_that_cublas_logs(self):
        self.load_optional("libcublasLt.so.13")
        report = self.record("start products:5000")
        (product,) = report["operators"]
        self.assertEqual(
            [product[key] for key in ("name", "shapes", "types", "inferred")],
            ["gemm", [[8, 32, 64], [64, 16]], ["bf16", "bf16"], True],
        )
        self.assertAlmostEqual(report["coverage"]["shapes"], 0.5, delta=0.01)
        self.assertEqual(self.output, "")

    def test_a_logger_that_the_user_has_turned_on_is_left_alone(self):
        self.load_optional("libcublasLt.so.13")
        self.environment["CUBLASLT_LOG_LEVEL"] = "2"
        self.assertEqual(self.record("start products:10")["operators"], [])

    def test_a_python_whose_frames_cannot_be_read_runs_on_with_a_note(self):
        for version, note in (
            ("3.99.0 (main)", "frames of Python 3.99.0 are not known"),
            *((f"3.{minor}.0", "do not have the expected layout") for minor in range(9, 16)),
        ):
            with self.subTest(version):
                self.environment["MOCK_PYTHON"] = version
                report = self.record("start lines:10")
                self.assert_note(report, note)
                self.assertEqual((report["totals"]["launches"], report["sites"]), (30, []))

    def test_a_pytorch_that_cannot_be_observed_gets_a_note(self):
        self.load_optional("libtorch_cpu.so")
        report = self.record("start lines:10")
        self.assert_note(report, "operators and shapes are missing")
        self.assertEqual(report["coverage"]["sites"], 1)

    def test_an_xla_instruction_has_the_stack_of_its_main_operation(self):
        self.environment["ASAN_OPTIONS"] = "detect_leaks=0"
        report = self.record("start xla:20")
        site, use = report["sites"][0], report["operators"][0]
        self.assertEqual(
            [tuple(frame.values()) for frame in site["stack"]],
            [
                ("flax/linear.py", 287, "Dense.__call__"),
                ("model.py", 19, "M.__call__"),
                ("train.py", 26, "step"),
                ("train.py", 37, "<module>"),
            ],
        )
        self.assertEqual((site["line"], use["name"], use["backward"]), (19, "fusion", True))
        self.assertEqual(use["shapes"], [[8, 16], [16, 4]])
        self.assertNotIn(b"/far/away", self.trace.read_bytes())
