"""diff and its gate, on made-up programs and on repeated real recordings."""

import itertools
import json
from pathlib import Path

import trace_reader
from programs import Program
from rendering import table_after
from support import ANALYZE, ROOT, Case
from trace_builder import US, Trace

SOLVER = ROOT / "tests/data/recordings/solver"
USUAL = {"large": 700 * US, "middle": 120 * US, "small": 30 * US}


class Diffing(Case):
    def diff(self, base: Path, new: Path, status: int, *options: str) -> dict:
        words = [ANALYZE, "diff", "--fail-over", "5%", *options, base, new]
        done = self.execute(*words, "--format", "json", status=status)
        self.words, self.message = words, done.stderr
        result = json.loads(done.stdout)
        self.kernels = {kernel["short_name"]: kernel for kernel in result["kernels"]}
        self.failing = [name for name, kernel in self.kernels.items() if kernel["fails_gate"]]
        return result

    def page(self) -> str:
        return self.execute(*self.words, status=None).stdout

    def saved(self, trace: Trace) -> Path:
        return trace.save(self.folder / f"{len(list(self.folder.iterdir()))}.db")


class MadeUp(Diffing):
    def played(self, step, steps: int = 40, host: int = 0, marked: str = "", **shape: int) -> Trace:
        """A step is names and durations, as a dictionary or as a list of pairs."""
        program, pairs = Program(), list(step.items() if isinstance(step, dict) else step)
        configs = {name: program.trace.kernel(name, **shape) for name in dict(pairs)}
        for _ in range(steps):
            start = program.now
            program.work(host)
            for name, length in pairs:
                program.launch(configs[name], length)
            program.sync()
            if marked:
                program.trace.range(marked, start, program.now)
        return program.finish()

    def against_usual(self, status: int, *step, **options) -> dict:
        base = self.saved(self.played(USUAL))
        return self.diff(base, self.saved(self.played(*step, **options)), status)

    def test_runs_of_different_lengths_are_compared_by_the_step(self):
        result = self.against_usual(0, USUAL, 95)
        self.assertEqual((result["per_step"], result["time"]["change"]), (True, 0))
        self.assertEqual({kernel["status"] for kernel in result["kernels"]}, {"same"})
        self.assertIn("no real change", self.page())

    def test_a_tenth_of_the_kernel_time_is_gated_by_itself(self):
        result = self.against_usual(1, USUAL | {"middle": 132 * US})
        self.assertEqual((self.failing, result["gate"]["time_fails"]), (["middle"], False))
        self.assertIn("middle", self.message)
        self.against_usual(0, USUAL | {"small": 45 * US})
        self.assertEqual(self.kernels["small"]["status"], "slower")
        self.against_usual(0, USUAL | {"middle": 125 * US})

    def test_shares_of_the_change_and_kernels_that_came_and_went(self):
        self.against_usual(0, {"large": 350 * US, "middle": 120 * US, "fresh": 30 * US})
        rows = {row["Kernel"]: row for row in table_after("Kernels", self.page())}
        self.assertEqual(
            {name: (row["Change"], row["Share of the change"]) for name, row in rows.items()},
            {"large": ("−50.0%", "100%"), "small": ("gone", "8.6%"), "fresh": ("new", "−8.6%")},
        )

    def test_launching_any_function_twice_fails(self):
        for name in ("large", "middle"):
            self.against_usual(1, [(name, USUAL[name]), *USUAL.items()], 25)
            self.assertEqual((self.failing, self.kernels[name]["new"]["launches"]), ([name], 2))

    def test_a_range_tells_a_doubled_step_from_a_longer_run(self):
        base = self.saved(self.played([("k", 500 * US)], marked="step"))
        self.diff(base, self.saved(self.played([("k", 500 * US)], 80, marked="step")), 0)
        self.diff(base, self.saved(self.played([("k", 500 * US)] * 2, marked="step")), 1)

    def test_a_step_that_repeats_the_others_is_scaled(self):
        result = self.against_usual(0, [*USUAL.items()] * 10 + [("check", 5 * US)], 12)
        self.assertAlmostEqual(self.kernels["large"]["change"], 0)
        self.assertEqual(result["warnings"], [])
        # This much other work makes the longer stretch a step in its own right.
        result = self.against_usual(0, [*USUAL.items()] * 4 + [("check", 60 * US)], 12)
        self.assertAlmostEqual(self.kernels["large"]["change"], 0)
        self.assertRegex(result["warnings"][0], "repeats the whole")

    def test_a_step_that_repeats_the_others_unevenly_is_not_judged(self):
        more = [("large", USUAL["large"]), ("check", 600 * US)]
        result = self.against_usual(2, [*USUAL.items()] * 4 + more, 12)
        self.assertRegex(result["gate"]["obstacle"], "holds several of the other's")

    def test_waiting_for_the_host_is_named_as_the_cause(self):
        result = self.against_usual(1, USUAL, host=150 * US)
        self.assertEqual((self.failing, result["gate"]["time_fails"]), ([], True))
        self.assertRegex(self.page(), "more waiting for the host.*\nNo kernel changed")

    def test_without_steps_totals_are_compared(self):
        base = self.saved(self.played(USUAL, 2))
        self.assertFalse(self.diff(base, self.saved(self.played(USUAL, 2)), 0)["per_step"])
        self.diff(base, self.saved(self.played(USUAL, 3)), 1)

    def test_a_spread_of_launches_is_noise(self):
        def scattered(shift: int) -> Path:
            trace = Trace()
            kernel = trace.kernel("k")
            for at, length in enumerate((900, 1000, 1100)):
                trace.launch(kernel, at * 2000 * US, (length + shift) * US)
            return self.saved(trace)

        self.diff(scattered(0), scattered(70), 0)
        self.diff(scattered(0), scattered(400), 1)

    def test_functions_match_across_a_rebuild(self):
        pairs = [
            (
                "_ZN33_GLOBAL__N__1a2b3c4d_4_a_cu_0a1b24workEv",
                "_ZN33_GLOBAL__N__99999999_4_a_cu_fffff4workEv",
            ),
            ("void tile<32>(float*)", "void tile<33>(float*, int)"),
            ("triton_poi_fused_add_3", "triton_poi_fused_add_12"),
            (
                "void cub::CUB_200500_900_NS::Scan<int>(int)",
                "void cub::CUB_300001_SM_900::Scan<int>(int)",
            ),
            (
                "void cub::CUB_200500_900_NS::Scan<char>(int)",
                "void cub::CUB_300001_SM_900::Scan<char>(int)",
            ),
        ]
        base, new = ({pair[side]: 100 * US for pair in pairs} for side in (0, 1))
        result = self.diff(
            self.saved(self.played(base)), self.saved(self.played(new, blocks=50, registers=128)), 0
        )
        self.assertEqual([kernel["status"] for kernel in result["kernels"]], ["same"] * 5)
        self.assertEqual(
            {row["What else changed"] for row in table_after("Kernels", self.page())},
            {"occupancy 100% → 25%; serial 0% → 51%"},
        )

    def test_a_replacement_passes_and_an_addition_fails(self):
        self.against_usual(0, {"other": 700 * US, "middle": 120 * US, "small": 30 * US})
        self.against_usual(1, USUAL | {"extra": 200 * US})
        self.assertEqual(self.failing, ["extra"])

    def test_a_gate_that_cannot_be_judged_never_passes(self):
        base = self.saved(self.played(USUAL))
        for spoil, cause in (
            (lambda trace: trace.run.update(finished=0), "incomplete"),
            (lambda trace: trace.run.update(mode="deep"), "different modes"),
            (lambda trace: trace.run.update(exit_status=1), "ended with an error"),
            (lambda trace: trace.tables["devices"][0].update(name="Other"), "different GPUs"),
            (lambda trace: (trace.records.clear(), trace.tables["configs"].clear()), "no kernel"),
        ):
            trace = self.played(USUAL)
            spoil(trace)
            spoilt = self.saved(trace)
            for pair in ((base, spoilt), (spoilt, base)):
                self.assertEqual(self.diff(*pair, 2)["gate"]["outcome"], "unjudged")
                self.assertIn(cause, self.message)
                page = self.execute(ANALYZE, "diff", *pair).stdout
                self.assertRegex(page, f"Warning.*{cause}")
                self.assertNotRegex(page, r"\b(nan|inf)\b")

    def test_other_clocks_are_a_warning(self):
        traces = [self.played(USUAL), self.played(USUAL)]
        for trace, khz in zip(traces, (1_400_000, 1_980_000), strict=True):
            trace.tables["devices"][0]["sm_clock_khz"] = khz
        self.assertRegex(self.diff(*map(self.saved, traces), 0)["warnings"][0], "clocks")

    def test_folders_of_ranks(self):
        for name, steps in (("base", [USUAL] * 2), ("new", [USUAL, USUAL | {"middle": 150 * US}])):
            (self.folder / name).mkdir()
            (self.folder / name / "log.txt").write_text("no trace")
            for rank, step in enumerate(steps):
                waits = 880 * US - sum(step.values())
                self.played(step, host=waits).save(self.folder / name / f"trace.{rank}.db")
        self.diff("base", "base", 0)
        self.diff("base", "new", 1)
        self.assertEqual(self.failing, ["middle"])
        self.assertAlmostEqual(self.kernels["middle"]["new_ns"], 135 * US, delta=US)
        self.diff("base", "new/trace.0.db", 2)

    def test_ten_thousand_changes_fit_a_pull_request(self):
        base, new = ({f"{side}{i}{'x' * 50}": 9 * US for i in range(5000)} for side in "ab")
        self.diff(*(self.saved(self.played(step, 1)) for step in (base, new)), 0, "--top", "9999")
        self.assertLess(len(self.page()), 65536)
        self.assertRegex(self.page(), r"9,\d+ more changed")


class Recorded(Diffing):
    SAME = sorted(SOLVER.glob("same*.db"))

    def test_an_unchanged_program_never_fails(self):
        for pair in itertools.permutations(self.SAME, 2):
            result = self.diff(*pair, 0)
            self.assertEqual({kernel["status"] for kernel in result["kernels"]}, {"same"})
        self.assertEqual(len(self.SAME), 7)

    def test_a_function_made_slower_or_launched_twice_always_fails(self):
        for variant, options in (("slower", []), ("slower", ["--range", "advance"]), ("twice", [])):
            for pair in itertools.product(self.SAME, SOLVER.glob(f"{variant}*.db")):
                self.diff(*pair, 1, *options)
                self.assertEqual(self.failing, ["react"])

    def stretched(self, path: Path, slowed: str = "") -> Path:
        """The kernels of a recording, with one function's a tenth longer."""
        trace, names, shift = Trace(), trace_reader.strings(path), 0
        symbols = [names[row["name"]] for row in trace_reader.query(path, "SELECT * FROM configs")]
        configs = [trace.kernel(symbol) for symbol in symbols]
        pauses = trace_reader.records(path, "pause")
        for event in sorted(
            trace_reader.records(path, "kernel") + pauses, key=lambda e: e["start_ns"]
        ):
            start, length = event["start_ns"] + shift, event["end_ns"] - event["start_ns"]
            if "reason" in event:
                trace.record("pause", start, start + length)
                continue
            extra = length // 10 if slowed and slowed in symbols[event["config"]] else 0
            trace.launch(configs[event["config"]], start, length + extra)
            shift += extra
        return self.saved(trace)

    def test_each_large_function_of_a_rerun_made_a_tenth_slower_fails(self):
        for base, new in itertools.pairwise(self.SAME):
            for name in ("diffuse", "total"):
                self.diff(self.stretched(base), self.stretched(new, name), 1)
                self.assertEqual(self.failing, [name])
