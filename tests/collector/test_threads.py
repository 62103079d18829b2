"""What `make races` runs under TSan: every way in which our threads meet the program's."""

from support import Collecting


class Threads(Collecting):
    def test_threads_launch_capture_and_mark_through_sampler_switches(self):
        steps = "push:0 start threads:8 capture:3 pairs:50 graph:50 reset threads:8 pop"
        for options in ([], ["--light"], ["--deep"], ["--delay", "0.1", "--duration", "0.4"]):
            with self.subTest(options):
                self.collect(steps, *options)
                self.assertTrue(self.report()["complete"], self.report()["notes"])

    def test_a_thread_launches_while_windows_come_and_go_and_the_program_exits(self):
        self.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # of the thread that is still running
        self.collect("start racer" + " profile:1 loop:10 profile:0 loop:2" * 10, "--profiler-calls")
        report = self.report()
        self.assertTrue(report["complete"], report["notes"])
