"""Fails each CUPTI call, allocation and write in turn. The sanitizers watch for crashes and leaks.

Allocations and writes are told apart by their FAULT_DEPTH callers. `make sweeps` runs these tests
with one caller, and `make faults` with whole call stacks.
"""

import gzip
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import foreign
from support import BUILD, COLLECT, PROGRAM, ROOT, Case, Collecting, sweep

UNKNOWN_ERROR = 999
STEPS = "push:0 start copy:1000 paging:2 loop:10 graph:3 pop say:5 exit:3"
LAUNCHES = 38
# Without these nothing is missing, so there is nothing to note.
HARMLESS = (
    "GetResultString",
    "GetTimestamp",
    "HostGetBaseMetrics",
    "HostDeinitialize",
    "GetNumDroppedRecords",
    "Unsubscribe",
)


class Faults(Case):
    def attempt(self, words: list, folder: Path, **variables: str) -> subprocess.CompletedProcess:
        environment = self.environment | {"MOCK_BOARD": str(folder / "board")} | variables
        done = subprocess.run(
            words,
            cwd=folder,
            env=environment,
            capture_output=True,
            timeout=120,
            check=False,
            errors="replace",
        )
        # libdw does not check the allocation of its hash tables, so the child that runs it crashes.
        if re.search(r"#0 \w+ in Dwarf_\w+_Hash_", done.stderr):
            self.assert_note(self.report(folder / "trace.db"), "host's source lines are missing")
            self.assertEqual(done.stderr.count("ERROR: AddressSanitizer"), 1)
        else:
            self.assertNotRegex(done.stderr, "Sanitizer|runtime error|BREACH")
        return done

    def each(self, faults: Iterable[str], check: Callable[[str, Path], None]) -> None:
        def apart(fault: str) -> None:
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                check(fault, Path(folder))

        with ThreadPoolExecutor(os.cpu_count() + 1) as pool:
            for fault, outcome in [(fault, pool.submit(apart, fault)) for fault in faults]:
                with self.subTest(fault):
                    outcome.result()

    def sites(self, words: list) -> tuple[list[str], subprocess.CompletedProcess]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            done = self.attempt(words, Path(folder), FAULT_LOG=f"{folder}/log")
            sites = sorted(set(Path(folder, "log").read_text().split()))
        self.assertGreater(len(sites), 10)
        return sites, done


class Collector(Faults, Collecting):
    def assert_whole_or_marked(self, folder: Path) -> dict:
        report = self.report(folder / "trace.db")
        self.assertTrue(report["totals"]["launches"] == LAUNCHES or not report["complete"])
        return report

    @sweep
    def test_each_cupti_call(self):
        def check(fault: str, folder: Path) -> None:
            name, *only = fault.split(":")
            options = ["--deep"] * ("Range" in name) + ["--duration=100"] * (
                name == "cuptiActivityDisable"
            )
            wish = ":".join([name, str(UNKNOWN_ERROR), *only])
            steps = STEPS.replace("graph:3", "recapture:1 graph:3") if "Node" in name else STEPS
            done = self.attempt(
                [COLLECT, *options, PROGRAM, *steps.split()], folder, MOCK_FAIL=wish
            )
            self.assertEqual((done.returncode, done.stdout), (3, "5\n"), done.stderr)
            report = self.assert_whole_or_marked(folder)
            if not only and not name.endswith(HARMLESS):
                self.assert_note(report, name)

        names = re.findall(r"X\((cupti\w+)\)", (ROOT / "collector/cuda/loader.h").read_text())
        self.each([*names, *(f"{name}:2" for name in names)], check)

    @sweep
    def test_each_allocation_and_write(self):
        words = [
            BUILD / "faulty/bin/gpucollect",
            "--deep",
            "--record-args",
            "--duration=100",
            PROGRAM,
            *STEPS.split(),
        ]

        def check(site: str, folder: Path) -> None:
            done = self.attempt(words, folder, FAULT_SITE=site)
            if done.returncode == 125:
                self.assertEqual((done.stdout, list(folder.glob("trace*"))), ("", []), done.stderr)
                return
            self.assertEqual((done.returncode, done.stdout), (3, "5\n"), done.stderr)
            if "is not recorded" not in done.stderr:
                self.assert_whole_or_marked(folder)

        self.each(self.sites(words)[0], check)


class Analyzer(Faults):
    @sweep
    def test_each_allocation_and_write(self):
        recordings = ROOT / "tests/data/recordings"
        zoo, solver = recordings / "zoo-deep.db", recordings / "solver"
        sites = recordings / "formats/4-sites.db"
        foreign.nsys_export(self.folder / "nsys.sqlite")
        text = json.dumps(foreign.pytorch_trace()).replace("scale", "\\u00e9" * 99).encode()
        (self.folder / "pytorch.json.gz").write_bytes(gzip.compress(text))
        tried: set[str] = set()
        for arguments in (
            ["-o", "out", zoo],
            ["-o", "out", sites],
            ["diff", "-o", "out", sites, sites],
            *(["export", "--format", name, "-o", "out", sites] for name in ("folded", "perfetto")),
            ["--format", "json", "--range", "advance", solver / "same0.db", solver / "same1.db"],
            ["diff", solver / "same0.db", solver / "twice0.db"],
            ["diff", "--format", "json", zoo, zoo],
            *(
                ["export", "--format", kind, "-o", "out", zoo]
                for kind in ("csv", "perfetto", "sqlite")
            ),
            ["sql", zoo, "SELECT short_name, count(*) FROM launches GROUP BY 1"],
            [self.folder / "pytorch.json.gz"],
            [self.folder / "nsys.sqlite"],
        ):
            words = [BUILD / "faulty/bin/gpuanalyze", *arguments]
            sites, clean = self.sites(words)
            self.assertEqual(clean.returncode, 0, clean.stderr)
            self.attempt(words, self.folder)
            expected = (clean.stdout, "out" in arguments and (self.folder / "out").read_bytes())

            def check(site: str, folder: Path, words=words, expected=expected) -> None:
                done = self.attempt(words, folder, FAULT_SITE=site, FAULT_SHOW="1")
                if done.returncode:
                    self.assertEqual(done.returncode, 2, done.stderr)
                    self.assertRegex(done.stderr, "gpuanalyze: .*(memory|space|disk)")
                else:
                    self.assertTrue(
                        (done.stdout, "out" in words and (folder / "out").read_bytes()) == expected,
                        done.stderr,
                    )

            self.each(set(sites) - tried, check)
            tried |= set(sites)
