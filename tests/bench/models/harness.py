"""Times a model with some of the report's advice applied.

Usage: MODEL.py [FIX[,FIX...]]...   Each argument is one run, and `none` applies nothing. The fix
`flops` changes nothing, but has PyTorch count the operations of a step.
"""

import sys
import time
from collections.abc import Callable

WARM_UP_STEPS = 3


def timed_ms(step: Callable[[], object], wait: Callable[[], object], steps: int) -> float:
    for _ in range(WARM_UP_STEPS):
        step()
    wait()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    wait()
    return (time.perf_counter() - start) / steps * 1e3


def counted_flops(step: Callable[[], object]) -> int:
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        step()
    return counter.get_total_flops()


def main(run: Callable[[set[str]], float]) -> None:
    """`run` returns the milliseconds of a step, or its operations for the fix `flops`."""
    for fixes in sys.argv[1:] or ["none"]:
        print(fixes, run(set(fixes.split(","))), flush=True)
