"""Traces of PyTorch's profiler and exports of Nsight Systems, as users really have them."""

import gzip
import json
import random

from foreign import (
    DEVICE,
    EPOCH_US,
    event,
    nsys_export,
    pytorch_trace,
)
from importing import TOTALS, Importing
from rendering import table_after
from support import ANALYZE


class PyTorch(Importing):
    def test_a_trace_gives_all_that_its_timeline_and_geometry_prove(self):
        report = self.read(pytorch_trace())
        self.assert_the_run(report)
        self.assertEqual(report["copies"][0]["from_memory"], "pinned")
        text = self.markdown()
        self.assertEqual(text.count("gpucollect PROGRAM"), 1)
        self.assertEqual(
            list(table_after("Kernels", text)[0])[3:], ["Serial", "Occupancy", "Launched by"]
        )
        for name, launches in (("ProfilerStep", 8), ("ProfilerStep#3", 1), ("aten::mul", 8)):
            self.assertEqual(self.report(None, "--range", name)["totals"]["launches"], launches)

    def test_however_it_was_saved_the_result_is_the_same(self):
        trace = pytorch_trace()
        clean, text = self.read(trace), json.dumps(trace, indent="\t").encode()
        backwards = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
        shuffled = random.Random(2).sample(trace["traceEvents"], len(trace["traceEvents"]))
        for saved in (
            b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
            b" \n" * 99_999 + json.dumps(trace, separators=(" , ", " : ")).encode() + b"\n",
            json.dumps(trace, separators=",:").replace("<", r"\u003c"),
            text.replace(b'"dur": 300', b'"dur": 0.3000e+3'),
            text.replace(b'"stream":', b'"group": , "rate": -inf, "stream":'),
            backwards,
            trace | {"traceEvents": shuffled},
            b"".join(gzip.compress(text[at : at + 999]) for at in range(0, len(text), 999)),
        ):
            self.assertEqual(self.read(saved), clean)
        self.assert_totals(self.read(trace["traceEvents"]))

    def test_events_are_read_across_the_edges_of_the_read_buffer(self):
        for padding in range(262_000, 262_150, 7):
            self.assert_totals(self.read({"pad": "x" * padding} | pytorch_trace()))
        self.assert_totals(self.read(json.dumps(pytorch_trace()).replace("FRAME", "y" * 10**6)))

    def test_what_python_frames_are_called_changes_only_their_names(self):
        def nameless(report: dict) -> dict:
            for site in report["sites"]:
                for frame in (site, site["own"], *site["stack"]):
                    frame["function"] = None
            return report

        trace = pytorch_trace()
        clean = nameless(self.read(trace))
        last = [
            dict(sorted(e.items(), key=lambda item: item[0] == "name"))
            for e in trace["traceEvents"]
        ]
        for text in (json.dumps(trace), json.dumps(trace | {"traceEvents": last}, separators=",:")):
            for name in (
                b"\xff\xc3",
                b"C:\\Users\\x",
                b"ends\\",
                b'a "b" c',
                b"\t\x01",
                b'\\"}, {',
            ):
                with self.subTest(name):
                    report = self.read(text.encode().replace(b"FRAME", name))
                    self.assertEqual(nameless(report), clean)
            # The end of this name cannot be told, so its frames are left out, and nothing else is.
            frameless = [e for e in trace["traceEvents"] if e["cat"] != "python_function"]
            self.assertEqual(
                self.read(text.replace("FRAME", '["a", "b"] c')),
                self.read(trace | {"traceEvents": frameless}),
            )

    def test_times_are_not_rounded_through_a_double(self):
        events = [event("kernel", "k", 0, "D", stream=7), event("kernel", "k", 1, "D", stream=7)]
        text = (
            json.dumps(events)
            .replace('"D"', "0.0015")
            .replace(f"{EPOCH_US + 1}", f"{EPOCH_US}.101")
        )
        totals = self.read(text)["totals"]
        self.assertEqual((totals["kernel_ns"], totals["span_ns"]), (4, 103))

    def test_a_file_cut_short_is_marked_incomplete(self):
        text = json.dumps(pytorch_trace()).encode()
        packed, launches = gzip.compress(text), []
        for cut in (*range(500, len(text), 397), len(text) - 2, len(text) - 1):
            report = self.read(text[:cut])
            self.assertFalse(report["complete"])
            launches.append(report["totals"]["launches"])
        self.assertEqual((launches, launches[-1]), (sorted(launches), 8))
        for damaged in (
            packed[:-200],
            packed[:-3],
            text[:5000] + bytes(4096),
            text.replace(b'"grid":', b"}}", 1),
        ):
            self.assertFalse(self.read(damaged)["complete"])
        self.refused(text[:230], "cut short")
        self.refused(packed[:-8] + bytes(8), "damaged")

    def test_a_kernel_without_valid_times_is_counted_and_reported(self):
        for times in ({"ts": 0, "dur": 0}, {"dur": -5}, {"ts": "soon"}, {"dur": 1e30}):
            trace = pytorch_trace()
            trace["traceEvents"].insert(0, event("kernel", "lost", 0, 1, stream=7) | times)
            report = self.read(trace)
            self.assertEqual(
                (report["totals"]["launches"], report["totals"]["span_ns"], report["complete"]),
                (9, TOTALS["span_ns"], False),
            )

    def test_what_the_trace_does_not_say_is_null(self):
        trace = pytorch_trace(grid=None, block=None)
        (kernel,) = self.read(trace)["kernels"]
        self.assertEqual(
            (kernel["budget"], kernel["grid"], kernel["serial_fraction"]), ("unknown", None, None)
        )
        for devices in ([], [DEVICE | {"warpSize": 64, "computeMinor": 4}]):
            (kernel,) = self.read(pytorch_trace(grid=[1, 1, 1]) | {"deviceProperties": devices})[
                "kernels"
            ]
            self.assertEqual(
                (kernel["budget"], kernel["occupancy"]["theoretical"]), ("unknown", None)
            )

    def test_layers_are_not_taken_for_steps_and_few_steps_are_compared_as_steps(self):
        trace = pytorch_trace(40)
        trace["traceEvents"] = [event("user_annotation", "ProfilerStep#1", 0, 40_000)] + [
            e for e in trace["traceEvents"] if "Profiler" not in e["name"]
        ]
        self.assertEqual(self.read(trace)["program"]["steady_state"]["steps"], 1)
        for name, trace in (
            ("a", pytorch_trace(2)),
            ("b", pytorch_trace(4)),
            ("c", pytorch_trace(1, 330)),
        ):
            (self.folder / name).write_text(json.dumps(trace))
        self.execute(ANALYZE, "diff", "--fail-over", "5%", "a", "b")
        self.execute(ANALYZE, "diff", "--fail-over", "5%", "a", "c", status=1)

    def test_other_files_are_told_what_to_do(self):
        for content in (
            b"{}",
            b"[]",
            b"[1, 2]",
            b'{"a": [{"b": 1}]}',
            b'{"traceEvents": [{"ph": "X", "cat": "v8"}]}',
            b"[10:00] log",
            gzip.compress(b"text"),
        ):
            self.refused(content, "not a trace.*export_chrome_trace")
        self.refused(b"NVIDIA Tegra Profiler Report", "nsys export --type sqlite")
        self.refused(b"\0\1", "nsys export --type sqlite", "report1.nsys-rep")
        self.refused(json.dumps(pytorch_trace()).encode("utf-16"), "save it as UTF-8")
        self.refused(json.dumps(pytorch_trace()).encode() * 2, "a file of its own")
        self.refused(b'{"traceEvents": [{"name": "' + b"x" * 2**25, "32 MiB")
        self.assert_note(
            self.read([event("cpu_op", "aten::add", 0, 5)]), "no GPU work.*ProfilerActivity.CUDA"
        )

    def test_a_folder_of_ranks_and_every_command(self):
        job = self.folder / "job"
        job.mkdir()
        for rank in range(2):
            trace = json.dumps(pytorch_trace() | {"distributedInfo": {"rank": rank}}).encode()
            (job / f"{rank}.pt.trace.json.gz").write_bytes(gzip.compress(trace))
        (job / "config.json").write_text('{"batch": 8}')
        for form in ("sqlite", "perfetto"):
            self.execute(ANALYZE, "export", "--format", form, "-o", job / f"out.{form}.json", job)
        self.assertEqual(
            self.execute(ANALYZE, "sql", job, "SELECT count(*) n FROM launches").stdout, "n\n16\n"
        )
        self.assertIn("Rank 1", table_after("By rank", self.markdown(job))[1]["Rank"])
        self.assertIn(
            "exported it", self.execute(ANALYZE, job / "out.perfetto.json", status=2).stderr
        )
        self.read({"pad": "x" * 99_999} | pytorch_trace())
        self.assertIn("an input", self.execute(ANALYZE, "-o", *[self.trace] * 2, status=2).stderr)
        self.read(pytorch_trace())
        for recording in (self.trace, job / "0.pt.trace.json.gz"):
            self.assertIn(
                "would overwrite", self.execute(ANALYZE, "-o", recording, job, status=2).stderr
            )


class Nsys(Importing):
    def changed(self, change: str = "") -> dict:
        return self.report(nsys_export(self.trace, change))

    def test_an_export_gives_the_same_run(self):
        report = self.changed()
        self.assert_the_run(report)
        self.assertEqual(
            (report["devices"][0]["name"], report["copies"][0]["from_memory"]), ("GPU", "pageable")
        )
        (self.folder / "other").write_text(json.dumps(pytorch_trace()))
        diff = json.loads(
            self.execute(ANALYZE, "diff", "--format=json", "other", self.trace).stdout
        )
        self.assertEqual([kernel["status"] for kernel in diff["kernels"]], ["same"])

    def test_a_process_may_number_the_gpus_in_its_own_way(self):
        report = self.changed(
            "CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);"
            "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 42)"
        )
        self.assertEqual([device["name"] for device in report["devices"]], ["Display"])

    def test_any_table_or_newer_column_may_be_absent(self):
        for change in (
            "DROP TABLE TARGET_INFO_GPU",
            "DROP TABLE NVTX_EVENTS",
            "DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME",
            "DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE correlationId % 3 = 0",
            "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET correlationId = NULL, gridX = NULL",
            "ALTER TABLE TARGET_INFO_GPU DROP cuDevice; ALTER TABLE NVTX_EVENTS DROP textId",
        ):
            self.assert_totals(self.changed(change))
        empty = self.changed(
            "DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY"
        )
        self.assert_note(empty, "no GPU work.*--trace=cuda")

    def test_processes_whose_correlations_collide_keep_their_own_ranges(self):
        report = self.changed(
            "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET globalPid = 43 << 24 WHERE start > 4000000;"
            "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME "
            "SELECT start - 999, end, (43 << 24) + 43, correlationId, 2 "
            "FROM CUPTI_ACTIVITY_KIND_RUNTIME;"
            "INSERT INTO NVTX_EVENTS VALUES (1, NULL, 59, 'never closed', NULL, (43 << 24) + 43),"
            "(5, NULL, 34, 'a mark', NULL, 42 << 24)"
        )
        self.assertEqual(
            {r["name"]: r["launches"] for r in report["ranges"]},
            {"aten::mul": 4, "never closed": 4},
        )

    def test_a_whole_graph_is_computing_but_no_kernel(self):
        report = self.changed(
            "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS SELECT * "
            "FROM CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL"
        )
        self.assertEqual(
            (
                report["totals"]["launches"],
                report["program"]["breakdown_ns"]["kernels"],
                len(report["copies"]),
            ),
            (0, TOTALS["kernel_ns"], 1),
        )
        self.assertRegex(self.markdown(), r"(?s)Kernels compute for.*cuda-graph-trace=node")

    def test_the_environment_reaches_no_output(self):
        before = nsys_export(self.trace).read_bytes()
        for words in (
            ["--format=md"],
            ["--format=json"],
            *(["export", "--format", form] for form in ("csv", "sqlite", "perfetto")),
        ):
            self.execute(ANALYZE, *words, "-o", "out", self.trace)
            self.assertNotIn(b"hunter2", (self.folder / "out").read_bytes())
        self.assertEqual(self.trace.read_bytes(), before)

    def test_a_damaged_export_is_refused(self):
        whole = nsys_export(self.trace, steps=999).read_bytes()
        self.refused(whole[: len(whole) // 2], "damaged")
        self.refused(whole[:-8192] + b"\xff" * 8192, "damaged")
