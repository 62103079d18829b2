"""Launches on the mock GPU from awkward places, and prints each thread's stacks as JSON."""

import asyncio
import gc
import json
import sys
import threading

from cupy import mock_gpu

ARGUMENTS = mock_gpu.arguments("brief")
stacks = {}


def note():
    frame, stack = sys._getframe(1), []
    while frame:
        code = frame.f_code
        stack.append([code.co_filename, getattr(code, "co_qualname", code.co_name), frame.f_lineno])
        frame = frame.f_back
    stacks.setdefault(threading.get_native_id(), []).append(stack)
    return ARGUMENTS


def launch():
    mock_gpu.driver.cuLaunchKernel(*note())


class Made:
    """From 3.13 on, a constructor that is called often gets a hidden frame."""

    def __init__(self):
        launch()

    def __del__(self):
        launch()

    @property
    def value(self):
        return launch()


class Cycle:
    def __init__(self):
        self.itself = self

    def __del__(self):
        mock_gpu.driver.cuLaunchKernel(*note())


def inner():
    yield launch()
    try:
        yield 1 / 0
    except ZeroDivisionError:
        yield launch()


def outer():
    yield from inner()
    launch()


async def coroutine():
    await asyncio.sleep(0)
    launch()


def recurse(depth):
    return recurse(depth - 1) if depth else launch()


def generated(number):
    """Its code is freed at once, so the next gets the same address."""
    folder = ["plain", "é", "前向", "🚀"][number % 4]
    padding = "\n" * (number * 37 % 700)
    source = f"{padding}def étape():\n    x = [\n1,\n{padding}launch()]\nétape()"
    names = {"launch": launch}
    exec(compile(source, f"{folder}/made_{number}.py", "exec"), names)
    names.clear()


def work():
    for number in range(60):
        _ = Made().value, list(outer()), [launch() for _ in range(2)]
        sorted(range(2), key=lambda _: launch() or 0)
        recurse(number)
        generated(number)
    asyncio.run(coroutine())


def churn(done):
    while not done.wait(0.001):
        Cycle()
        compile("x = 1", "churn.py", "exec")
        gc.collect()


gc.disable()
mock_gpu.start()
finished = threading.Event()
threads = [threading.Thread(target=work) for _ in range(3)]
collector = threading.Thread(target=churn, args=[finished])
for thread in [collector, *threads]:
    thread.start()
work()
for thread in threads:
    thread.join()
finished.set()
collector.join()
mock_gpu.sync()
json.dump(stacks, sys.stdout)
