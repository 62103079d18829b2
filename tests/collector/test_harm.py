"""The program behaves as it would alone, whatever it or the collector does."""

import os
import pty
import resource
import select
import signal
import subprocess
import sys
import time

import soak
from support import BUILD, COLLECT, PROGRAM, Collecting

# Prints the number of each signal that it gets, until its input ends.
LISTENER = """
import os, signal, sys
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, lambda number, _: os.write(1, b"got %d\\n" % number))
if sys.argv[1:]:
    signal.signal(signal.SIGTSTP, lambda *_: os.write(1, b"no\\n"))
os.write(1, b"ready\\n")
os.write(1, b"read " + os.read(0, 99))
"""
# Runs its arguments as a shell runs a job, and says when that stops or ends.
SHELL = """
import os, signal, sys
job = os.fork()
if not job:
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(0, os.getpid())
    signal.signal(signal.SIGTTOU, signal.SIG_DFL)
    os.execv(sys.argv[1], sys.argv[1:])
while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
    print("stopped", flush=True)
    os.killpg(job, signal.SIGCONT)
print("status", status)
"""


class DoingNoHarm(Collecting):
    def test_kernels_that_wait_for_each_other_finish(self):
        self.collect("start pairs:300")
        report = self.report()
        self.assertEqual((report["totals"]["launches"], report["coverage"]["stalls"]), (900, 1))

    def test_no_sampler_switch_happens_during_a_capture(self):
        self.collect("start capture:15")
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 900))

    def test_many_threads_lose_no_launch(self):
        self.collect("start threads:64")
        self.assertEqual(self.report()["totals"]["launches"], 64000)

    def test_forks_and_a_reset_neither_lose_nor_repeat_records(self):
        self.environment["ASAN_OPTIONS"] = (
            "detect_leaks=0"  # A forked child loses other threads' memory.
        )
        self.collect("start loop:10 forks:8 reset loop:10")
        report = self.report()
        self.assertEqual(
            (report["complete"], report["totals"]["launches"], report["coverage"]["stalls"]),
            (True, 60, 1),
        )

    def test_the_program_outlives_a_killed_collector(self):
        running = self.start("start loop:10 nap:1200 say:1 nap:200 loop:50 new_kernel:5 say:2")
        running.stdout.readline()
        running.kill()
        self.assertEqual(running.stdout.read(), "2\n")
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (False, 30))

    def test_the_program_may_close_every_descriptor(self):
        self.assertEqual(self.collect("start loop:2 closefrom:3 new_kernel:20 say:1").stdout, "1\n")
        self.assertFalse(self.report()["complete"])

    def test_an_untidy_exit_keeps_its_status(self):
        self.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # of a thread that is still running
        for steps in ("start racer loop:10", "destructor start loop:10", "start loop:10 reset"):
            with self.subTest(steps):
                self.collect(f"leave_folder {steps} exit:3", status=3)
                self.assertGreaterEqual(self.report()["totals"]["launches"], 30)

    def test_it_runs_at_full_speed_once_the_collector_is_dead(self):
        running = self.start("start loop:10 traced await_line nap:800 traced")
        self.assertEqual(running.stdout.readline(), "traced\n")
        running.kill()
        self.assertEqual(running.communicate("\n")[0], "free\n")

    def test_a_collector_that_stalls_costs_records_and_says_so(self):
        running = self.start("start new_kernel:1 say:1 await_line" + " threads:64" * 5 + " say:2")
        running.stdout.readline()
        running.send_signal(signal.SIGSTOP)
        running.stdin.write("\n"), running.stdin.flush()
        self.assertEqual(running.stdout.readline(), "2\n")
        running.send_signal(signal.SIGCONT)
        self.assertEqual(running.wait(), 0)
        report = self.report()
        self.assertFalse(report["complete"])
        self.assert_note(report, r"\d+ records were dropped")

    def test_a_full_disk_keeps_what_was_committed_and_counts_the_rest(self):
        def fill() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        self.collect("start")  # makes the board, which is larger
        steps = ["start", "new_kernel:5", "nap:1000", "threads:64", "say:1"]
        done = self.execute(
            COLLECT, "--timeline-only", PROGRAM, *steps, status=125, preexec_fn=fill
        )
        report = self.report()
        missing = 64005 - report["totals"]["launches"]
        self.assertEqual((done.stdout, report["complete"]), ("1\n", False))
        self.assertIn(f"the last {missing} of 64005 launches are not in it", done.stderr)
        self.assertLessEqual(missing, 64000)

    def test_another_tools_variables_get_one_message(self):
        self.environment |= dict.fromkeys(
            ("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"), "/other.so"
        )
        self.assertEqual(self.collect("start new_kernel:3").stderr.count("another tool"), 1)
        self.assertEqual(self.report()["totals"]["launches"], 3)

    def test_sampler_switches_and_kills_at_random(self):
        steps = ["start", "pid", "pairs:100", "graph:100", "loop:200", "say:1"]
        counts = soak.soak(
            soak.Subject(BUILD, [PROGRAM, *steps], "1\n", 1100, 0.4, self.environment), 12
        )
        self.assertEqual(counts["faults"], 0)
        self.assertGreater(counts["of those, with a sampler switch"], 0)


class Signals(Collecting):
    def test_a_signal_arrives_once_however_it_is_sent(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        words = [COLLECT, "-o", self.trace, sys.executable, "-c", LISTENER]
        with subprocess.Popen(
            words, env=self.environment, start_new_session=True, **pipes
        ) as running:
            running.stdout.readline()
            for send, number in (
                (os.killpg, signal.SIGTERM),
                (os.kill, signal.SIGTERM),
                (os.killpg, signal.SIGUSR1),
                (os.kill, signal.SIGINT),
            ):
                send(running.pid, number)
                self.assertEqual(running.stdout.readline(), b"got %d\n" % number)
                time.sleep(0.2)
            running.stdin.close()
            self.assertEqual((running.stdout.read(), running.wait()), (b"read ", 0))

    def converse(self, options: list[str], *exchanges: tuple[bytes, bytes]) -> bytes:
        pid, terminal = pty.fork()
        if not pid:
            words = ["-c", SHELL, COLLECT, "-o", self.trace, sys.executable, "-c", LISTENER]
            os.execve(sys.executable, [sys.executable, *words, *options], self.environment)
        screen = b""
        for keys, answer in ((b"", b"ready"), *exchanges, (b"hello\n", b"status 0")):
            os.write(terminal, keys)
            while answer not in screen:
                self.assertTrue(select.select([terminal], [], [], 30)[0], screen)
                screen += os.read(terminal, 4096)
        os.waitpid(pid, 0)
        os.close(terminal)
        self.assertIn(b"read hello", screen)
        return screen

    def test_the_terminal_is_the_programs(self):
        self.assertEqual(
            self.converse([], (b"\x03", b"got 2"), (b"\x1a", b"stopped")).count(b"got"), 1
        )

    def test_a_program_that_will_not_be_suspended_is_not(self):
        self.assertNotIn(b"stopped", self.converse(["refuse"], (b"\x1a", b"no")))
