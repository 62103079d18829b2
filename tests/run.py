"""Runs the tests on one build. Usage: run.py BUILD cpu|sweeps|gpu [--no-skips] [PATTERN...]

`cpu` leaves out the slow sweeps unless a pattern names them, and `sweeps` runs only those.
CPU tests run in TEST_JOBS processes at once. GPU tests always run one at a time.
"""

import multiprocessing
import os
import sys
import time
import unittest
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

TESTS = Path(__file__).resolve().parent
# The collector's tests take longest, so they start first.
CPU_FOLDERS = ["collector", "analyzer", "unit"]
FOLDERS = {"cpu": CPU_FOLDERS, "sweeps": CPU_FOLDERS, "gpu": ["gpu"]}
sys.path += [str(TESTS / "support"), str(TESTS / "bench")]
# Workers inherit this list when they are forked, since a test cannot always be pickled.
BATCHES: list[list[unittest.TestCase]] = []


@dataclass
class Outcome:
    progress: str
    failures: str
    ran: int
    failed: int
    skip_reasons: list[str]


def each_test(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        yield from each_test(item) if isinstance(item, unittest.TestSuite) else [item]


def is_sweep(test: unittest.TestCase) -> bool:
    return hasattr(getattr(test, test._testMethodName), "is_sweep")


def select(kind: str, patterns: list[str]) -> list[unittest.TestCase]:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in patterns] or None
    folders = [str(TESTS / name) for name in FOLDERS[kind]]
    tests = each_test(unittest.TestSuite(loader.discover(p, top_level_dir=p) for p in folders))
    if patterns and kind != "sweeps":
        return list(tests)
    return [test for test in tests if is_sweep(test) == (kind == "sweeps")]


def split(tests: list[unittest.TestCase]) -> list[list[unittest.TestCase]]:
    """Each test is a batch, except that those which share a setUpClass stay together."""
    batches = defaultdict(list)
    for test in tests:
        shares = type(test).setUpClass.__func__ is not unittest.TestCase.setUpClass.__func__
        batches[type(test) if shares else id(test)].append(test)
    return list(batches.values())


def run_batch(index: int) -> Outcome:
    text = StringIO()
    result = unittest.TextTestRunner(text, verbosity=2)._makeResult()
    unittest.TestSuite(BATCHES[index]).run(result)
    faults = result.failures + result.errors
    return Outcome(
        text.getvalue(),
        "".join(f"{'=' * 70}\nFAIL: {test}\n{trace}\n" for test, trace in faults),
        result.testsRun,
        # A test with several failing subtests counts once.
        len({getattr(test, "test_case", test).id() for test, _ in faults}),
        [reason for _, reason in result.skipped],
    )


def run_all(jobs: int) -> Iterator[Outcome]:
    if jobs == 1:
        yield from map(run_batch, range(len(BATCHES)))
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        for future in as_completed([pool.submit(run_batch, i) for i in range(len(BATCHES))]):
            yield future.result()


def main(build: str, kind: str, *options: str) -> int:
    os.environ["GPUCOLLECT_TEST_BUILD"] = str(Path(build).resolve())
    began = time.monotonic()
    BATCHES.extend(split(select(kind, [word for word in options if word[0] != "-"])))
    # The collector's tests mostly sleep, but many more jobs than cores would disturb the mock GPU,
    # which runs in real time. A sweep uses all the cores by itself.
    jobs = int(os.environ.get("TEST_JOBS", len(os.sched_getaffinity(0)) + 1))
    outcomes = []
    for outcome in run_all(jobs if kind == "cpu" else 1):
        print(outcome.progress, end="", flush=True)
        outcomes.append(outcome)
    print(*(outcome.failures for outcome in outcomes), sep="")
    ran, failed = sum(o.ran for o in outcomes), sum(o.failed for o in outcomes)
    skips = [reason for outcome in outcomes for reason in outcome.skip_reasons]
    wall, cpu = time.monotonic() - began, sum(os.times()[:4])
    print(f"Ran {ran} tests in {wall:.0f} s, with {cpu:.0f} s of CPU")
    print(f"{max(ran - failed - len(skips), 0)} passed, {failed} failed, {len(skips)} skipped")
    missed = [reason for reason in skips if not reason.startswith("optional")]
    return int(bool(failed or not ran or (missed and "--no-skips" in options)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
