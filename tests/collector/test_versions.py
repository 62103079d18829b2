"""Each release of CUPTI gives all that it can, and a note for the rest."""

import re
import shlex
import shutil
import time

import trace_reader
from support import BUILD, COLLECT, PROGRAM, Collecting, by_name

# What cuptiGetVersion gives.
V12_1, V12_4, V12_6, V12_8, V12_9, V13_5 = 18, 22, 24, 26, 28, 130501


class Releases(Collecting):
    def record(self, version: int, steps: str, *options: str) -> dict:
        self.environment["MOCK_VERSION"] = str(version)
        self.collect(steps, *options)
        report = self.report()
        self.assertTrue(report["complete"], report["notes"])
        return report

    def test_from_12_6_on_there_are_verdicts_bytes_and_stalls(self):
        for version in (V12_6, V12_8, V12_9, V13_5):
            with self.subTest(version):
                report = self.record(version, "start loop:40")
                streaming = by_name(report)["streaming"]
                self.assert_verdict(streaming, "bandwidth", "dram")
                self.assertAlmostEqual(streaming["dram_gb_per_s"], 1800, delta=20)
                self.assertEqual((streaming["launches"], report["coverage"]["stalls"]), (40, 1))

    def test_12_6_serialises_no_kernel_that_could_overlap(self):
        for steps, launches in (("stream loop:40", 120), ("graph:20", 40)):
            report = self.record(V12_6, f"start {steps}")
            self.assertEqual(
                (report["totals"]["launches"], report["coverage"]["stalls"]), (launches, 0)
            )
            self.assert_note(report, "CUPTI 12.6, which cannot sample them safely.*12.8")
        # The first stream, or graph, comes in the middle of a PC sampling slot.
        for steps, launches in (("stream loop:10", 60), ("graph:5", 40)):
            report = self.record(V12_6, f"start loop:10 {steps}")
            self.assertEqual(report["totals"]["launches"], launches)
            self.assertTrue(by_name(report)["chasing"]["stalls"])

    def test_a_counter_that_is_missing_gets_a_note(self):
        self.environment["MOCK_LACKS"] = "fp64"
        self.assert_note(self.record(V12_9, "start loop:10"), "could not be sampled.*: FP64\\.")

    def test_the_clock_of_wsl(self):
        self.environment["MOCK_WSL"] = "1"
        for options in ([], ["--delay", "0.01"]):
            report = self.record(V13_5, "push:0 nap:50 start loop:40 pop", *options)
            self.assert_verdict(by_name(report)["streaming"], "bandwidth", "dram")
            self.assertEqual((report["ranges"][0]["launches"], len(report["notes"])), (120, 1))
        (run,) = trace_reader.query(self.trace, "SELECT epoch_ns FROM run")
        self.assertAlmostEqual(run["epoch_ns"] / 1e9, time.time(), delta=60)

    def test_a_program_whose_cupti_has_another_clock_than_the_samplers(self):
        self.execute(COLLECT, "env", "MOCK_WSL=1", PROGRAM, "start", "copy:1000", "loop:5")
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["kernel_ns"]), (True, 5 * 750_000))


class Copies(Collecting):
    """The machine has a driver for CUDA 12.8, so only the copies that a test installs count."""

    def setUp(self):
        super().setUp()
        del self.environment["GPUCOLLECT_CUPTI"]
        self.environment |= {
            "HOME": str(self.folder),
            "MOCK_DRIVER": "12080",
            "MOCK_VERSION": str(V12_1),  # of the program's own copy
        }
        if re.search("CUPTI +yes", self.execute(COLLECT, "--check", status=None).stdout):
            self.skipTest("optional: this machine has a CUPTI 12 of its own")

    def install(self, folder: str, version: int, failure: str = "") -> None:
        place = self.folder / folder
        place.mkdir(parents=True)
        shutil.copy(BUILD / "mock_cuda/lib/libcuda.so.1", place / "libcupti.so.12")
        (place / "MOCK_VERSION").write_text(str(version))
        if failure:
            (place / "MOCK_FAIL").write_text(failure)

    def sampled(self) -> bool:
        self.errors = self.collect("start nap:300 loop:20").stderr
        report = self.report()
        self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 60))
        return report["coverage"]["sampled"] == 1

    def test_the_advised_install_gives_an_old_program_counters(self):
        self.install("toolkit/lib64", V12_4)
        self.environment["CUDA_HOME"] = str(self.folder / "toolkit")
        self.assertFalse(self.sampled())
        *_, target, package = shlex.split(re.search(r"pip install .*'", self.errors)[0])
        self.assertEqual(package, "nvidia-cuda-cupti-cu12>=12.9")
        self.install(target.replace("~/", "") + "/nvidia/cuda_cupti/lib", V12_9)
        self.assertTrue(self.sampled())
        self.assert_note(self.report(), "Stalls are missing: the program uses CUPTI 12.1")

    def test_the_newest_copy_that_works_is_taken(self):
        self.install("toolkit/lib64", V12_6, "cuptiPmSamplingEnable:999")
        self.install(".local/lib", V12_9, "cuptiProfilerInitialize:999")
        self.environment["CUDA_HOME"] = str(self.folder / "toolkit")
        self.assertFalse(self.sampled())
        self.assertRegex(self.errors, "missing: cuptiProfilerInitialize failed")
        self.install("conda/lib", V12_8)
        self.environment["CONDA_PREFIX"] = str(self.folder / "conda")
        self.assertTrue(self.sampled())

    def test_a_copy_that_only_the_program_knows_of_is_used(self):
        self.environment["MOCK_VERSION"] = str(V12_8)
        self.assertTrue(self.sampled())
