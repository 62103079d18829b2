"""Other releases of CUPTI on an H100 or H200. `make test-gpu` fetches them from PyPI."""

import expected
from hardware import WORKLOADS, Hardware
from support import BUILD

ZOO = [WORKLOADS / "zoo", "long", 20]


def library(release: str) -> str:
    (path,) = BUILD.glob(f"cupti/{release}.*/lib/libcupti.so.1?")
    return str(path)


class Releases(Hardware):
    def test_the_zoo_with_one_release_throughout(self):
        for release in ("12.6", "12.8", "12.9", "13.5"):
            with self.subTest(release):
                self.environment["GPUCOLLECT_CUPTI"] = library(release)
                report = self.record(*ZOO)
                expected.check_zoo_budgets(self, report, 20)
                expected.check_zoo_stalls(self, report)

    def test_an_old_release_in_the_program_and_a_newer_on_the_machine(self):
        report = self.record("env", f"LD_PRELOAD={library('12.1')}", *ZOO)
        expected.check_zoo_budgets(self, report, 20)
        self.assert_note(report, "Stalls are missing: the program uses CUPTI 12.1")
        report = self.record("env", f"LD_PRELOAD={library('12.4')}", *ZOO)
        expected.check_zoo_budgets(self, report, 20)
        expected.check_zoo_stalls(self, report)

    def test_an_old_release_alone_gives_the_timeline(self):
        for release in ("12.1", "12.4"):
            self.environment["GPUCOLLECT_CUPTI"] = library(release)
            report = self.record(*ZOO)
            self.assertEqual((report["complete"], report["totals"]["launches"]), (True, 284))
            self.assert_note(report, "counters need CUPTI 12.6")

    def test_old_releases_harm_no_program(self):
        for release in ("12.1", "12.6"):
            preload = ["env", f"LD_PRELOAD={library(release)}"]
            for name, result in (
                ("wait", 3000),
                ("capture", 600),
                ("graph", 1000),
                ("threads", 64000),
                ("reset", 100),
                ("late_streams", 400),
            ):
                with self.subTest(release=release, name=name):
                    self.hazard(name, result, *preload)
