"""Runs the tests on one build. Usage: run.py BUILD cpu|gpu [--no-skips] [PATTERN...]"""

import os
import sys
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
FOLDERS = {"cpu": ["unit", "analyzer", "collector"], "gpu": ["gpu"]}
sys.path += [str(TESTS / "support"), str(TESTS / "bench")]


def main(build: str, kind: str, *options: str) -> int:
    os.environ["GPUCOLLECT_TEST_BUILD"] = str(Path(build).resolve())
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in options if word[0] != "-"] or None
    folders = [str(TESTS / name) for name in FOLDERS[kind]]
    suite = unittest.TestSuite(loader.discover(path, top_level_dir=path) for path in folders)
    result = unittest.TextTestRunner(sys.stdout, verbosity=2).run(suite)
    # A test with several failing subtests counts once.
    failed = len(
        {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    )
    skipped = len(result.skipped)
    print(
        f"{max(result.testsRun - failed - skipped, 0)} passed, {failed} failed, {skipped} skipped"
    )
    missed = [reason for _, reason in result.skipped if not reason.startswith("optional")]
    return int(bool(failed or not result.testsRun or (missed and "--no-skips" in options)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
