"""Runs one folder's tests on one build. Usage: run.py BUILD FOLDER [--no-skips] [PATTERN]"""

import os
import sys
import unittest
from pathlib import Path


def main(build: str, folder: str, *options: str) -> int:
    os.environ["GPUCOLLECT_TEST_BUILD"] = str(Path(build).resolve())
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in options if word[0] != "-"] or None
    result = unittest.TextTestRunner(sys.stdout, verbosity=2).run(loader.discover(folder))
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
