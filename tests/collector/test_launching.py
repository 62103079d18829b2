"""Jobs as people launch them: scripts, ranks, shared GPUs and shared file names."""

import os
import resource
import signal
import socket
import unittest
from pathlib import Path

import trace_reader
from support import ANALYZE, COLLECT, OPTIONAL, PROGRAM, Collecting, by_name

NOBODY = 65534


class OneCollector(Collecting):
    def test_each_worker_has_its_process_and_rank_though_one_outlives_the_script(self):
        script = """export WORLD_SIZE=4
            for rank in 0 1 2; do RANK=$rank "$0" start loop:10 & done; wait
            (sleep 1; RANK=3 "$0" start new_kernel:5) &"""
        self.execute(COLLECT, "sh", "-c", script, PROGRAM)
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 95))
        ranks = trace_reader.query(self.trace, "SELECT rank FROM processes ORDER BY rank")
        self.assertEqual([row["rank"] for row in ranks], [0, 1, 2, 3])

    def test_a_daemon_is_not_waited_for_and_not_passed_over_in_silence(self):
        done = self.execute(COLLECT, "sh", "-c", "sleep 100 >/dev/null 2>&1 & echo $!")
        os.kill(int(done.stdout), 9)
        self.assertIn("are not recorded", done.stderr)

    def test_a_process_that_cannot_be_recorded_is_named_with_the_cause(self):
        kept = [f"{name}={self.environment[name]}" for name in ("LD_LIBRARY_PATH", "MOCK_BOARD")]
        for words, cause in (
            (["-i", *kept], "without our environment variables"),
            (["-u", "CUDA_INJECTION64_PATH"], "did not load libgpucollect.so"),
        ):
            script = '"$0" start new_kernel:3; env "$@" "$0" start new_kernel:5 nap:1000'
            self.assertIn(cause, self.execute(COLLECT, "sh", "-c", script, PROGRAM, *words).stderr)
            report = self.report()
            self.assertEqual((report["complete"], report["totals"]["launches"]), (False, 3))

    @unittest.skipUnless(os.geteuid() == 0, f"{OPTIONAL}: only root can be another user")
    def test_a_process_of_another_user_is_named(self):
        self.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # It cannot inspect itself any more.
        self.collect(f"push:0 become:{NOBODY} start", "--timeline-only")
        report = self.report()
        self.assertFalse(report["complete"])
        self.assert_note(report, "program .* runs as another user")

    def test_more_processes_than_descriptors_are_all_recorded(self):
        def restrict() -> None:
            resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

        script = 'for n in $(seq 80); do "$0" start new_kernel:2 nap:2000 & done; wait'
        self.execute(COLLECT, "--timeline-only", "sh", "-c", script, PROGRAM, preexec_fn=restrict)
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 160))
        self.assert_note(report, "limit of 48 open files")

    def test_a_process_that_falls_idle_gives_up_pc_sampling(self):
        script = '"$0" start loop:10 nap:4000 & sleep 3; "$0" start new_kernel:50; wait'
        self.execute(COLLECT, "sh", "-c", script, PROGRAM)
        self.assert_verdict(by_name(self.report())["newcomer"], "bandwidth")

    @unittest.skipUnless(os.geteuid() == 0, f"{OPTIONAL}: only root can be another user")
    def test_only_the_same_user_is_heard(self):
        running = self.start("pid await_line")
        variables = Path(f"/proc/{int(running.stdout.readline())}/environ").read_text().split("\0")
        (name,) = (text.split("=")[1] for text in variables if text.startswith("GPUCOLLECT_SOCKET"))
        for user in (NOBODY, 0):
            with socket.socket(socket.AF_UNIX) as own:
                os.seteuid(user)
                try:
                    own.connect(f"\0gpucollect/{name}")
                finally:
                    os.seteuid(0)
                own.settimeout(1 if user == 0 else 30)
                if user == 0:
                    self.assertRaises(TimeoutError, own.recv, 1)
                else:
                    self.assertEqual(own.recv(1), b"")
        running.communicate("\n")
        self.assertNotIn("another user", "".join(self.report()["notes"]))


class Settings(Collecting):
    def test_the_environment_has_only_what_is_needed_to_connect(self):
        del self.environment["GPUCOLLECT_CUPTI"]
        self.environment["MOCK_WSL"] = "1"
        lines = self.execute(COLLECT, "--light", "--duration", "100", "env", "-0").stdout
        self.assertEqual(
            {line.split("=")[0] for line in lines.split("\0") if line} - set(self.environment),
            {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "GPUCOLLECT_SOCKET"},
        )

    def test_a_process_gets_them_while_the_collector_is_stalled(self):
        steps = "say:1 await_line start new_kernel:3 traced await_line"
        running = self.start(steps, "--timeline-only")
        running.stdout.readline()
        running.send_signal(signal.SIGSTOP)
        print(file=running.stdin, flush=True)
        self.assertEqual(running.stdout.readline(), "traced\n")
        running.send_signal(signal.SIGCONT)
        running.communicate("\n")
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 3))

    def test_a_process_that_gets_none_runs_untraced_and_is_named(self):
        running = self.start("say:1 await_line start new_kernel:3 traced", "--timeline-only")
        running.stdout.readline()
        children = Path(f"/proc/{running.pid}/task/{running.pid}/children").read_text().split()
        (server,) = (c for c in children if "settings" in Path(f"/proc/{c}/comm").read_text())
        os.kill(int(server), signal.SIGKILL)
        self.assertEqual((running.communicate("\n")[0], running.returncode), ("free\n", 0))
        self.assert_note(self.report(), "could not be traced: no settings came")


class ManyCollectors(Collecting):
    def rank(self, rank: int, ranks: int, *options: str, steps: str = "start new_kernel:3") -> None:
        self.environment |= {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": str(ranks)}
        self.collect(steps, *options)

    def traces(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("*.db"))

    def test_names_are_filled_in_and_ranks_never_share_one(self):
        host = socket.gethostname()
        for pattern, name in (
            ("trace.db", "trace.3.db"),
            ("a.%r.%%r.%x.db", "a.3.%r.%x.db"),
            ("%h.db", f"{host}-.3.db"),
            ("rank3.db", "rank3.db"),
            ("run_3.db", "run_3.db"),
            ("gpt3.db", "gpt3.3.db"),
        ):
            self.rank(3, 4, "-o", pattern.replace("%h", "%h-"), steps="say:1")
            self.assertEqual(self.traces(), [name])
            (self.folder / name).unlink()
        running = self.start("say:1", "-o", "%p.db")
        running.wait()
        self.assertEqual(self.traces(), [f"{running.pid}.db"])

    def test_a_batch_script_is_no_rank(self):
        self.environment |= {"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}
        self.collect("say:1")
        self.assertEqual(self.traces(), ["trace.db"])

    def test_a_second_run_of_a_job_is_not_mixed_with_the_first(self):
        for launches in (3, 5):
            for rank in range(2):
                self.rank(rank, 2, steps=f"start new_kernel:{launches}")
        for names in (self.traces(), ["."]):
            report = self.report(*names)
            self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 10))

    def test_missing_and_stale_ranks_are_named(self):
        self.rank(0, 3), self.rank(2, 3)
        report = self.report(*self.traces())
        self.assertFalse(report["complete"])
        self.assert_note(report, "3 ranks, and only 2")
        self.assert_note(self.report("trace.2.db"), "rank 2 of 3")
        self.rank(0, 2), self.rank(1, 2)
        self.assertIn("not of one job", self.execute(ANALYZE, *self.traces(), status=2).stderr)

    def test_collectors_on_one_gpu_share_the_sampler_slots(self):
        self.environment["MOCK_NO_SAMPLES"] = "1"  # Each would see only the other's work.
        first = self.start("start loop:10 say:1 steady:4000", "-o", "0.db")
        first.stdout.readline()
        for running in (self.start("start steady:3000", "-o", "1.db"), first):
            self.assertNotRegex(running.communicate()[1], "BREACH|Sanitizer")
            self.assertEqual(running.returncode, 0)
        for name in self.traces():
            report = self.report(name)
            self.assertEqual((report["complete"], report["coverage"]["stalls"]), (True, 1))

    def test_a_killed_collector_releases_the_gpu(self):
        first = self.start("start loop:10 say:1 await_line", "-o", "0.db")
        first.stdout.readline()
        first.kill()
        first.communicate("\n")
        self.collect("start loop:20")
        self.assertEqual(self.report()["coverage"]["sampled"], 1)

    def test_of_runs_that_name_one_file_each_works_or_fails_before_its_program(self):
        runs = [self.start(f"say:1 start new_kernel:{n}", "--timeline-only") for n in range(1, 9)]
        ended = [(running.communicate()[0], running.returncode) for running in runs]
        self.assertLessEqual(set(ended), {("1\n", 0), ("", 125)})
        kept = [
            self.report(path)["totals"]["launches"]
            for path in self.folder.glob("trace.db*")
            if path.stat().st_size
        ]
        self.assertEqual(sorted(kept), [n + 1 for n, (_, status) in enumerate(ended) if not status])

    def test_no_symbolic_link_is_followed(self):
        victim = self.folder / "victim"
        victim.write_text("mine")
        for name in ("trace.db", "trace.db.1", "trace.db-journal", "new.db-journal"):
            (self.folder / name).symlink_to(victim)
        (self.folder / "loose.db").symlink_to("absent")
        for name in ("trace.db", "new.db", "loose.db"):
            self.execute(COLLECT, "-o", name, "true", status=None)
        self.assertEqual((victim.read_text(), (self.folder / "absent").exists()), ("mine", False))
        self.assertTrue(self.report()["complete"])
