"""Time by line of the host's code, in reports, diffs and exports, on traces of known truth."""

import csv
import json
from collections import Counter
from pathlib import Path

from foreign import event, nsys_export, pytorch_trace
from rendering import table_after
from support import ANALYZE, Case
from trace_builder import US, Trace

STEPS = 40
PACKAGE, FRAMEWORK = 1, 2


def training(path: Path, shift: int = 0, product_us: int = 400, file: str = "train.py") -> Path:
    """In each step the host loads for 3 ms, launches three kernels and waits for them.

    `shift` moves every line of the loop down, as an edit above it would.
    """
    trace = Trace()

    def site(line: int, *inner: tuple, **more: object) -> int:
        return trace.site((file, 90, "<module>"), (file, line + shift, "loop"), *inner, **more)

    layer = (("net/layers.py", 7, "forward", PACKAGE), ("torch/nn/linear.py", 99, "f", FRAMEWORK))
    product = {"operator": "aten::mm", "inputs": "bf16[64,32] bf16[32,16]"}
    work = [
        (trace.kernel("gemm"), site(11, *layer, **product), product_us),
        (trace.kernel("scale"), site(12, operator="aten::mul", inputs="f32[8]", inferred=1), 100),
        (trace.kernel("gemm_back"), site(11, *layer, **product, backward=1), 200),
    ]
    load, wait, at = site(10, (file, 3, "load")), site(14), 0
    for _ in range(STEPS):
        trace.record("host_sample", at + 200 * US, at + 2900 * US, thread=1, site=load)
        end = (at := at + 3000 * US) + 5 * US
        for config, where, length in work:
            call = trace.call("cuLaunchKernel", at, 5 * US, site=where)
            at, end = at + 10 * US, trace.launch(config, end, length * US, call)
        trace.call("cuCtxSynchronize", at, end - at, site=wait)
        at = end
    path.unlink(missing_ok=True)
    return trace.save(path)


def by_line(report: dict) -> dict:
    return {(site["file"], site["line"]): site for site in report["sites"]}


class Report(Case):
    def setUp(self):
        super().setUp()
        training(self.trace)

    def test_each_line_has_its_kernels_syncs_and_idle_time(self):
        report = self.report()
        lines, steps = by_line(report), report["program"]["steady_state"]["steps"]
        layer, idle = lines["net/layers.py", 7], report["program"]["all_phases"]["breakdown_ns"]
        self.assertEqual(layer["own"], {"file": "train.py", "line": 11, "function": "loop"})
        self.assertEqual([frame["line"] for frame in layer["stack"]], [99, 7, 11, 90])
        self.assertEqual(
            (layer["launches"], layer["kernel_ns"], layer["backward_ns"]),
            (2 * steps, steps * 600 * US, steps * 200 * US),
        )
        self.assertEqual(lines["train.py", 14]["syncs"], steps)
        self.assertEqual(lines["train.py", 3]["idle_ns"], idle["idle_host"])
        self.assertEqual(
            sum(site["idle_ns"] for site in report["sites"]),
            sum(ns for part, ns in idle.items() if part.startswith("idle")),
        )
        self.assertEqual((report["coverage"]["sites"], report["coverage"]["shapes"]), (1, 1))

    def test_operators_have_shapes_and_say_what_was_inferred(self):
        fields = ("name", "shapes", "types", "backward", "inferred")
        self.assertEqual(
            [[use[name] for name in fields] for use in self.report()["operators"]],
            [
                ["aten::mm", [[64, 32], [32, 16]], ["bf16"] * 2, False, False],
                ["aten::mm", [[64, 32], [32, 16]], ["bf16"] * 2, True, False],
                ["aten::mul", [[8]], ["f32"], False, True],
            ],
        )

    def test_findings_gaps_and_kernels_name_their_lines(self):
        report, text = self.report(), self.markdown()
        lines = {
            found["kind"]: report["sites"][found["site"]]["line"] for found in report["findings"]
        }
        self.assertEqual((lines["host_bound"], lines["sync_in_loop"]), (3, 14))
        self.assertEqual(report["sites"][report["gaps"][0]["site"]]["line"], 3)
        self.assertEqual(report["sites"][report["kernels"][0]["site"]]["line"], 7)
        self.assertRegex(text, r"best next step:.*at `train.py:3`")
        self.assertEqual(
            [row["Line"] for row in table_after("By line", text)][:2],
            ["train.py:3", "net/layers.py:7 from train.py:11"],
        )
        self.assertEqual(table_after("Kernels", text)[0]["Kernel"], "layers.py:7 mm 64×32·32×16")

    def test_an_allocation_that_idles_the_gpu_comes_before_a_longer_one_that_does_not(self):
        trace, at = Trace(), 0
        exposed, hidden = (trace.site(("train.py", line, "loop")) for line in (1, 2))
        kernel = trace.kernel("fill")
        for _ in range(STEPS):
            trace.call("cuMemAlloc", at, 40 * US, site=exposed)
            call = trace.call("cuLaunchKernel", at + 40 * US, 5 * US, site=exposed)
            end = trace.launch(kernel, at + 45 * US, 100 * US, call)
            trace.call("cuMemAlloc", at + 46 * US, 50 * US, site=hidden)
            trace.call("cuCtxSynchronize", at + 97 * US, end - at - 97 * US, site=hidden)
            at = end
        report = self.report(trace.save(self.folder / "allocations.db"))
        (found,) = (found for found in report["findings"] if found["kind"] == "allocation_in_loop")
        self.assertEqual([report["sites"][at]["line"] for at in found["sites"]], [1, 2])

    def test_the_line_of_a_sync_is_listed_though_it_takes_no_time(self):
        trace, at = Trace(), 0
        inputs = {"operator": "aten::add", "inputs": "f32[4,8] f32[4,8]"}
        launch, wait = trace.site(("a.py", 1, "loop"), **inputs), trace.site(("a.py", 2, "loop"))
        kernel = trace.kernel("add")
        for _ in range(STEPS):
            call = trace.call("cuLaunchKernel", at, 5 * US, site=launch)
            end = trace.launch(kernel, at + 5 * US, 1000 * US, call)
            trace.call("cuCtxSynchronize", at + 6 * US, end - at - 5 * US, site=wait)
            at = end + 700 * US
        rows = table_after("By line", self.markdown(trace.save(self.folder / "syncs.db")))
        self.assertEqual(
            [(row["Line"], bool(row["Syncs"]), row["Main operator"]) for row in rows],
            [("a.py:1", False, "add 4×8, 4×8"), ("a.py:2", True, "")],
        )

    def test_a_file_name_stays_text(self):
        name = 'a|b`c;<i>"é\n.py'
        training(self.trace, file=name)
        self.assertIn((name, 3), by_line(self.report()))
        self.assertEqual(
            table_after("By line", self.markdown())[0]["Line"], 'a|b`c;<i>"é\\x0a.py:3'
        )
        folded = self.execute(ANALYZE, "export", "--format", "folded", self.trace).stdout
        self.assertEqual([line.count(";") for line in folded.splitlines()[:3]], [5, 3, 6])
        json.loads(self.execute(ANALYZE, "export", "--format", "perfetto", self.trace).stdout)

    def test_a_flame_graph_adds_up_to_the_steps(self):
        folded = self.execute(ANALYZE, "export", "--format", "folded", self.trace).stdout
        times = Counter()
        for line in folded.splitlines():
            stack, _, ns = line.rpartition(" ")
            times[stack] += int(ns)
        self.assertEqual(sum(times.values()), self.report()["program"]["all_phases"]["span_ns"])
        self.assertEqual(
            times.most_common(1)[0][0],
            "<module> (train.py:90);loop (train.py:10);load (train.py:3);[GPU idle]",
        )

    def test_perfetto_and_sql_have_the_sites(self):
        text = self.execute(ANALYZE, "export", "--format", "perfetto", self.trace).stdout
        events = json.loads(text)["traceEvents"]
        scale = next(e["args"] for e in events if e["name"] == "scale")
        self.assertEqual((scale["line"], scale["operator"]), ("train.py:12", "mul 8"))
        self.assertEqual(sum(e["name"] == "train.py:3" for e in events), STEPS)
        query = (
            "SELECT own_line, sum(duration_ns) FROM launches JOIN sites ON sites.id = site "
            "GROUP BY 1 ORDER BY 1"
        )
        rows = csv.reader(self.execute(ANALYZE, "sql", self.trace, query).stdout.splitlines()[1:])
        self.assertEqual(list(rows), [["11", str(STEPS * 600 * US)], ["12", str(STEPS * 100 * US)]])

    def test_a_stack_that_calls_itself_is_refused(self):
        trace = Trace()
        site = trace.site(("a.py", 1, "f"))
        trace.tables["frames"][0]["caller"] = 0
        trace.launch(trace.kernel("k"), 0, US, trace.call("cuLaunchKernel", 0, 1, site=site))
        done = self.execute(ANALYZE, trace.save(self.folder / "circle.db"), status=2)
        self.assertIn("damaged", done.stderr)


class Diff(Case):
    def slower(self, **change: int) -> list:
        traces = training(self.folder / "base.db"), training(self.folder / "new.db", **change)
        self.text = self.execute(ANALYZE, "diff", *traces).stdout
        done = self.execute(ANALYZE, "diff", "--format", "json", *traces)
        return json.loads(done.stdout)["slower_lines"]

    def test_the_line_that_got_slower_is_named(self):
        (line,) = self.slower(product_us=900, shift=1)
        self.assertEqual((line["file"], line["line"]), ("net/layers.py", 7))
        self.assertAlmostEqual(line["new_ns"] - line["base_ns"], 500 * US, delta=5 * US)
        self.assertIn("got slower most is `net/layers.py:7` from `train.py:12`", self.text)

    def test_lines_that_only_moved_are_not_slower(self):
        for shift in (0, 1, 2, 30):
            self.assertEqual(self.slower(shift=shift), [])


class Imports(Case):
    def read(self, *events: dict) -> dict:
        trace = pytorch_trace(0) | {"traceEvents": events}
        self.trace.write_text(json.dumps(trace))
        return self.report()

    @staticmethod
    def launch(at: int, thread: int = 42) -> list:
        return [
            event("cuda_runtime", "cudaLaunchKernel", at, 5, correlation=at) | {"tid": thread},
            event("kernel", f"k{at}", at + 10, at, device=0, stream=7, correlation=at),
        ]

    def test_pytorchs_stacks_and_shapes_with_the_backward_pass_at_its_forward_line(self):
        shapes = {"Input Dims": [[4, 2], [2, 8], []], "Input type": ["float", "float", "Scalar"]}
        node = {"Sequence number": 5, "Fwd thread id": 1}
        report = self.read(
            event("python_function", "/home/someone/run.py(1): <module>", 0, 900),
            event("python_function", "/home/someone/run.py(4): forward", 10, 100),
            event("cpu_op", "aten::mm", 20, 50, **shapes, **{"Sequence number": 5}),
            *self.launch(30),
            event("python_function", "torch/_tensor.py(500): backward", 200, 300),
            event("cpu_op", "MmBackward0", 210, 90, **node) | {"tid": 43},
            event("cpu_op", "aten::mm", 220, 50, **shapes) | {"tid": 43},
            *self.launch(230, 43),
        )
        line = by_line(report)["run.py", 4]
        self.assertEqual((line["kernel_ns"], line["backward_ns"]), (260 * US, 230 * US))
        self.assertEqual(
            [(use["name"], use["shapes"], use["types"]) for use in report["operators"]],
            [("aten::mm", [[4, 2], [2, 8]], ["f32", "f32"])] * 2,
        )
        self.assertNotIn("someone", json.dumps(report))

    def test_older_releases_of_pytorch_put_the_stack_on_the_operator(self):
        stack = {"Call stack": "run.py(9): forward;run.py(20): <module>"}
        report = self.read(event("cpu_op", "aten::mm", 20, 50, **stack), *self.launch(30))
        self.assertEqual([frame["line"] for frame in report["sites"][0]["stack"]], [9, 20])

    def test_the_call_chains_of_an_export_give_functions(self):
        nsys_export(
            self.trace,
            """
            ALTER TABLE CUPTI_ACTIVITY_KIND_RUNTIME ADD callchainId;
            UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET callchainId = 9 WHERE nameId = 2;
            INSERT INTO StringIds VALUES (10, 'cudaLaunchKernel'), (11, '/usr/lib/libcudart.so.12'),
              (12, 'solver::step(int)'), (13, 'main'), (14, '/home/someone/app');
            CREATE TABLE CUDA_CALLCHAINS (id, symbol, module, unresolved, stackDepth);
            INSERT INTO CUDA_CALLCHAINS VALUES (9, 10, 11, 0, 0), (9, 12, 14, 0, 1),
              (9, 13, 14, 0, 2)""",
        )
        report = self.report()
        self.assertEqual(
            [tuple(frame.values()) for frame in report["sites"][0]["stack"]],
            [("app", None, "solver::step"), ("app", None, "main")],
        )
        self.assertEqual(report["coverage"]["sites"], 1)
