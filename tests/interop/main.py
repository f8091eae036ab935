"""Runs the named tests, or all of them, several at a time: the providers spend most of their time asleep."""

import io
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dev
from case import Case

# Each holds an OpenTofu and a provider in memory.
AT_ONCE = 6


def flatten(test: unittest.TestSuite | unittest.TestCase) -> Iterator[unittest.TestCase]:
    if isinstance(test, unittest.TestSuite):
        for inner in test:
            yield from flatten(inner)
    else:
        yield test


def passes(test: unittest.TestCase) -> bool:
    started, report = time.monotonic(), io.StringIO()
    result = unittest.TextTestRunner(report).run(test)
    verdict = "skipped" if result.skipped else "ok" if result.wasSuccessful() else f"FAILED\n{report.getvalue()}"
    print(f"{test.id()} ({time.monotonic() - started:.0f} s) ... {verdict}", flush=True)
    return result.wasSuccessful()


def main(names: list[str]) -> int:
    loader = unittest.TestLoader()
    tests = list(flatten(loader.loadTestsFromNames(names) if names else loader.discover(str(Path(__file__).parent))))
    with dev.running() as Case.dev, ThreadPoolExecutor(AT_ONCE) as pool:
        verdicts = list(pool.map(passes, tests))
    print(f"{sum(verdicts)} of {len(verdicts)} passed or were skipped")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
