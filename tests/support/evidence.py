"""Adds clocks, replays and stalls to made-up traces."""

from trace_builder import Trace

PIPES = ("issue", "fp32", "fp64", "tensor", "sfu", "integer", "l1", "l2", "dram")
# 100 SMs at 2 GHz give 51,200 GFLOP/s in FP32, and DRAM gives 1,000 GB/s.
CLOCKS = {"sm_clock_khz": 2_000_000, "memory_clock_khz": 1_000_000, "memory_bus_bits": 4000}


def clocked() -> Trace:
    trace = Trace()
    trace.tables["devices"][0] |= CLOCKS
    return trace


def replay(trace: Trace, config: int, duration_ns: int, **values: int) -> None:
    idle = dict.fromkeys((*PIPES, "dram_read_bytes", "dram_write_bytes", "fp32_flops"), 0)
    for name, value in (idle | {"duration_ns": duration_ns, "sm_active": 10000} | values).items():
        trace.row("replays", config=config, metric=trace.row("strings", text=name), value=value)


def stall(trace: Trace, config: int, reason: str, samples: int, **line: object) -> None:
    row = {"device": 0, "function": trace.tables["configs"][config]["name"], "samples": samples}
    row["reason"] = trace.row("strings", text=reason)
    trace.row("stalls", **row)
    if line:
        trace.row("lines", **row, file=trace.row("strings", text=line["file"]), line=line["line"])
