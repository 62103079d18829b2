"""Simulates one host thread that feeds one stream, and saves what happened as a trace.

Times are in microseconds. Nothing is encoded until `save`, so a run that is only timed is cheap.
"""

import contextlib
import random
from collections.abc import Iterator
from pathlib import Path

from trace_builder import US, Trace

# A call takes CALL on the host, and its work can start LAG later, or GAP after the work before it.
CALL, LAG, GAP = 4.0, 2.0, 1.0
# A launch blocks while this many earlier ones have not ended.
QUEUE = 1000
BYTES_PER_US = 20_000
ROLES = {
    "cuLaunchKernel": 0,
    "cuMemcpyHtoDAsync": 1,
    "cuMemcpyDtoHAsync": 1,
    "cuStreamSynchronize": 2,
    "cuModuleLoad": 4,
}
TO_DEVICE, TO_HOST = 1, 2
PAGEABLE, PINNED, DEVICE = 1, 2, 3


class Run:
    """The host's clock is `now`. The GPU has work until `done`, and has had `busy` in all.

    Each kernel and each piece of host work is off by a normal error, of `jitter` of its length.
    """

    def __init__(self, seed: int = 0, jitter: float = 0.004) -> None:
        self.random, self.jitter = random.Random(seed), jitter
        self.now, self.done, self.busy = 1000.0, 0.0, 0.0
        self.calls, self.kernels, self.copies, self.ranges, self.ends = [], [], [], [], []

    def host(self, length: float) -> None:
        """The host works outside CUDA."""
        self.now += length * self.random.gauss(1, self.jitter) if self.jitter else length

    def call(self, name: str, until: float) -> int:
        """Adds a driver call that starts now, and returns its correlation id."""
        self.calls.append((self.now, until, name))
        self.now = until
        return len(self.calls)

    def kernel(
        self, name: str, length: float, blocks: int = 800, early: float = 0, traced: bool = True
    ) -> None:
        """Launches a kernel that works for `length`.

        Its record starts `early` before its work, as that of a dependent launch does. If it is not
        `traced`, it was queued before the trace began, and so has no call.
        """
        ends, correlation = self.ends, 0
        if self.jitter:
            length *= self.random.gauss(1, self.jitter)
        if traced:
            room = ends[-QUEUE] if len(ends) >= QUEUE else 0
            correlation = self.call("cuLaunchKernel", max(self.now + CALL, room))
        start = max(self.now + LAG, self.done + GAP)
        self.done = start + length
        self.busy += length
        ends.append(self.done)
        self.kernels.append((start - early, self.done, name, blocks, correlation))

    def copy(self, size: int, direction: int) -> None:
        """A copy to the device is from pinned memory. One to the host is pageable, and blocks."""
        start = max(self.now + CALL + LAG, self.done + GAP)
        self.done = start + 1 + size / BYTES_PER_US
        self.busy += self.done - start
        if direction == TO_HOST:
            correlation = self.call("cuMemcpyDtoHAsync", self.done + LAG)
        else:
            correlation = self.call("cuMemcpyHtoDAsync", self.now + CALL)
        self.copies.append((start, self.done, correlation, size, direction))

    def sync(self) -> None:
        self.call("cuStreamSynchronize", max(self.now, self.done) + LAG)

    def read_value(self) -> None:
        """Does what `float(tensor)` does: a small copy to the host, and then a stream sync."""
        self.copy(4, TO_HOST)
        self.sync()

    def load(self, length: float) -> None:
        """The host loads or compiles a module."""
        self.call("cuModuleLoad", self.now + length)

    @contextlib.contextmanager
    def marked(self, name: str | None) -> Iterator[None]:
        """Puts an NVTX range around a block, unless there is no name."""
        start = self.now
        yield
        if name:
            self.ranges.append((start, self.now, name))

    def trace(self) -> Trace:
        """Records are added as whole rows, which is several times as fast as by column name."""
        trace, configs = Trace(end_ns=round((max(self.now, self.done) + LAG) * US)), {}
        for start, end, name, blocks, correlation in self.kernels:
            if (name, blocks) not in configs:
                configs[name, blocks] = trace.kernel(name, blocks)
            config, start, end = configs[name, blocks], round(start * US), round(end * US)
            row = trace.tables["configs"][config]
            row["launches"] += 1
            row["total_ns"] += end - start
            trace.records["kernel"].append([start, end, config, 0, correlation])
        trace.records["call"] = [
            [round(start * US), round(end * US), 0, 1, correlation, trace.name(name), ROLES[name]]
            for correlation, (start, end, name) in enumerate(self.calls, 1)
        ]
        for start, end, correlation, size, direction in self.copies:
            memories = (DEVICE, PAGEABLE) if direction == TO_HOST else (PINNED, DEVICE)
            trace.records["copy"].append(
                [round(start * US), round(end * US), 0, correlation, size, direction, *memories]
            )
        for start, end, name in self.ranges:
            trace.range(name, round(start * US), round(end * US))
        return trace

    def save(self, path: Path) -> Path:
        path.unlink(missing_ok=True)
        return self.trace().save(path)
