"""Simulates a made-up program, so that its trace has the calls and waits of a real one."""

from trace_builder import US, Trace

CALL, LAG, GAP, QUEUE = 7 * US, 3 * US, 1200, 1000


class Program:
    """One thread and one stream. The host's clock is `now`, and the GPU is busy until `done`."""

    def __init__(self, start: int = 0) -> None:
        self.trace, self.now, self.done, self.ends = Trace(), start, 0, []

    def work(self, length: int) -> None:
        self.now += length

    def call(self, name: str, length: int, waits: bool = False, thread: int = 1) -> int:
        start = self.now
        self.now = max(self.now, self.done if waits else 0) + length
        return self.trace.call(name, start, self.now - start, thread)

    def launch(self, config: int, length: int, thread: int = 1, **shares: float) -> None:
        full_until = self.ends[-QUEUE] if len(self.ends) >= QUEUE else 0
        call = self.call("cuLaunchKernel", max(CALL, full_until - self.now), thread=thread)
        start = max(self.now + LAG, self.done + GAP)
        self.done = self.trace.launch(config, start, length, call, **shares)
        self.ends.append(self.done)

    def sync(self) -> None:
        self.call("cuCtxSynchronize", 2 * US, waits=True)

    def copy(self, size: int, gb_per_s: float, pinned: bool, back: bool = False) -> None:
        start = max(self.now + CALL, self.done + GAP)
        self.done = start + max(round(size / gb_per_s), US)
        call = self.call("cuMemcpyDtoH" if back else "cuMemcpyHtoD", 2 * US, waits=True)
        memories = dict(
            zip(("from_memory", "to_memory"), (1 + pinned, 3)[:: -1 if back else 1], strict=True)
        )
        self.trace.record(
            "copy", start, self.done, correlation=call, bytes=size, direction=1 + back, **memories
        )

    def pause(self, length: int) -> None:
        self.trace.record("pause", self.now, self.now + length, reason=1)
        self.now += length

    def finish(self, sampled: int = 0) -> Trace:
        """Counters cover the first `sampled` nanoseconds of GPU work."""
        self.sync()
        self.trace.run["end_ns"] = self.now
        if sampled:
            first = self.trace.work[0][0]
            self.trace.work = [work for work in self.trace.work if work[0] < first + sampled]
            self.trace.sample(first, first + sampled, 20 * US)
        return self.trace
