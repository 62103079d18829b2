"""Replays, source lines and throttling, on the mock GPU."""

import re
import shlex

import trace_reader
from support import COLLECT, PROGRAM, ROOT, Collecting, by_name

REPLAY_PAUSE = 4
ON_DEVICE, ON_HOST = 1, 3  # types of a CUmemLocation


class Replays(Collecting):
    def replayed(self, steps: str, *options: str) -> set[str]:
        self.summary = self.collect(steps, "--deep", *options).stderr
        self.whole = self.report()
        self.assertTrue(self.whole["complete"], self.whole["notes"])
        return {k["short_name"] for k in self.whole["kernels"] if k["replay"]}

    def test_one_warm_launch_of_each_kernel_is_replayed(self):
        self.assertEqual(len(self.replayed("start loop:40")), 3)
        self.assertIn(
            "120 launches of 3 kernels, with counters and stalls, 3 replayed", self.summary
        )
        kernels = by_name(self.whole)
        self.assert_verdict(kernels["streaming"], "bandwidth", "dram", "exact")
        self.assert_verdict(kernels["crunching<float>"], "compute", "issue", "exact")
        self.assert_verdict(kernels["chasing"], "latency", "barrier", "exact")
        self.assertEqual(kernels["streaming"]["dram_bytes_per_launch"], 540_000_000)
        self.assertIsNone(kernels["streaming"]["replay"]["flops"]["fp64"])
        self.assertEqual(self.whole["totals"]["kernel_ns"], 40 * 750_000)

    def test_replay_time_is_no_part_of_the_serial_fraction(self):
        self.replayed("start loop:40")
        pauses = [
            p for p in trace_reader.records(self.trace, "pause") if p["reason"] == REPLAY_PAUSE
        ]
        replay_ns = sum(pause["end_ns"] - pause["start_ns"] for pause in pauses)
        self.assertGreater(replay_ns, 3 * 20_000_000)
        self.assertGreaterEqual(
            self.whole["program"]["breakdown_ns"]["collector"], replay_ns - 750_000
        )

    def test_a_first_launch_is_replayed_only_by_the_command_that_the_report_gives(self):
        self.assertEqual(self.replayed("start loop:1"), set())
        command = by_name(self.whole)["crunching<float>"]["replay_command"]
        self.assertIn(command, self.markdown())
        self.assert_note(self.whole, "3 kernels ran once")
        self.assertEqual(
            self.replayed("start loop:1", *shlex.split(command)[2:-1]), {"crunching<float>"}
        )
        self.assertEqual(by_name(self.whole)["crunching<float>"]["total_ns"], 200_000)

    def test_a_replayed_launch_keeps_its_configuration(self):
        for options in ([], ["--deep-first", "--kernel", "newcomer"]):
            self.assertEqual(self.replayed("start new_kernel:5", *options), {"newcomer"})
            self.assertEqual([k["launches"] for k in self.whole["kernels"]], [5])

    def test_what_could_hang_or_be_corrupted_is_not_replayed(self):
        for steps, expected, why in (
            ("pairs:3", {"crunching<float>", "streaming"}, "did not finish alone"),
            ("reduce:5", set(), "communication kernels"),
            ("share new_kernel:5", set(), "shared with another process"),
            ("pin:4096 bystander new_kernel:5", set(), "other threads write"),
            (f"pool:{ON_HOST} new_kernel:5", set(), "cannot watch"),
            (f"physical:{ON_HOST} new_kernel:5", set(), "cannot watch"),
            ("graph:5", set(), "CUDA graph was not replayed"),
        ):
            with self.subTest(steps):
                self.assertLessEqual(self.replayed(f"start {steps}"), expected)
                self.assert_note(self.whole, why)

    def test_a_filter_only_narrows(self):
        self.assertEqual(self.replayed("start pairs:3", "--kernel", "waiter|stream"), {"streaming"})
        self.assert_note(self.whole, "did not finish alone")
        self.assertEqual(self.replayed("start loop:1", "--kernel", "stream"), set())

    def test_where_kernels_can_reach_malloc_memory_it_takes_a_promise(self):
        self.environment["MOCK_HMM"] = "1"
        self.assertEqual(self.replayed("start new_kernel:5", "--deep-pinned"), set())
        self.assert_note(self.whole, "HMM.*--deep-no-system-memory")
        self.assertEqual(
            self.replayed("start new_kernel:5", "--deep-no-system-memory"), {"newcomer"}
        )

    def test_a_programs_name_does_not_make_its_threads_pass_for_the_drivers(self):
        for name in ("cuda", "cuda_app", "cudaface"):
            (self.folder / name).symlink_to(PROGRAM)
            self.execute(
                COLLECT, "--deep", f"./{name}", "start", "pin:4096", "bystander", "new_kernel:5"
            )
            report = self.report()
            self.assertIsNone(report["kernels"][0]["replay"], name)
            self.assert_note(report, "other threads write")

    def test_pinned_memory_that_no_thread_can_write_is_no_obstacle(self):
        for steps, *options in (
            ["pin:4096"],
            [f"bystander pool:{ON_DEVICE} physical:{ON_DEVICE}"],
            ["bystander pin:4 fetch"],
            ["bystander pin:4096", "--deep-pinned"],
        ):
            self.assertEqual(self.replayed(f"start {steps} new_kernel:5", *options), {"newcomer"})

    def test_a_graphs_kernels_are_exact_if_launched_outside_it_too(self):
        self.replayed("start loop:2 graph:20")
        self.assertEqual(self.whole["coverage"]["exact"], 1)

    def test_other_threads_lose_no_launch(self):
        self.assertEqual(self.replayed("start threads:8"), {"brief"})
        self.assertEqual(self.whole["totals"]["launches"], 8000)

    def test_the_time_limit_holds(self):
        self.assertLessEqual(len(self.replayed("start loop:3", "--deep-limit", "0.015")), 1)
        self.assert_note(self.whole, "time limit")

    def test_bad_options_are_refused_before_the_program_starts(self):
        for options, cause in (
            ("--deep --kernel (", "--kernel"),
            ("--deep --deep-limit soon", "seconds"),
            ("--kernel a", "need --deep"),
            ("--deep --deep-first", "needs --kernel"),
            ("--deep --timeline-only", "no counters"),
        ):
            done = self.collect("say:1", *options.split(), status=125)
            self.assertEqual(done.stdout, "")
            self.assertIn(cause, done.stderr)

    def test_the_program_survives_any_one_failure_of_the_profiler(self):
        header = (ROOT / "collector/cuda/loader.h").read_text()
        for name in re.findall(r"X\((cuptiRange\w+|\w+BaseMetrics)\)", header):
            with self.subTest(name):
                self.environment["MOCK_FAIL"] = f"{name}:999"
                self.assertEqual(self.collect("start loop:3 say:5", "--deep").stdout, "5\n")
                report = self.report()
                self.assertEqual(report["totals"]["launches"], 9)
                self.assert_note(report, name)


class ByDefault(Collecting):
    def test_source_lines_are_stored_without_their_folder(self):
        self.collect("start loop:40")
        kernels = by_name(self.report())
        self.assertEqual(
            kernels["chasing"]["lines"],
            [{"file": "chase.cu", "line": 12, "share": 1, "reason": "long_scoreboard"}],
        )
        self.assertIsNone(kernels["streaming"]["lines"])
        self.assertIn("`chase.cu` line 12", self.markdown())
        self.assertNotIn(b"someone", self.trace.read_bytes())

    def test_throttling_is_told(self):
        self.environment["MOCK_HOT"] = "1"
        self.collect("start loop:1 nap:300 loop:40")
        self.assert_note(self.report(), "heat-throttled")
