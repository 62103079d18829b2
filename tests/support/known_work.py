"""The work that the workloads' kernels do by construction, and their planted lines."""

import math
from pathlib import Path

PLANTED = ("slow_load", "conflict", "barrier")
TOLERANCES = {"bytes": 0.03, "flops": 0.01}
PRODUCT = 2 * 4096**3
# A part of the kernel's name, and its DRAM bytes in one launch.
BYTES = {
    "zoo": {"dram_triad": 3 * 4 * 2**26},
    "libraries": {
        "vector_fft": 2 * 4 * 2**29,
        "DeviceReduceKernel": 4 * 2**29,
        "DeviceScanKernel": 2 * 4 * 2**29,
    },
}
# A precision, and its operations for each thread; or for each launch of whichever kernel does most.
THREAD_FLOPS = {
    "zoo": {
        "fp32_fma": ("fp32", 4096 * 8),
        "fp64_fma": ("fp64", 2048 * 8),
        "dram_triad": ("fp32", 8),
    }
}
LAUNCH_FLOPS = {"libraries": {"fp32": PRODUCT, "tensor_tf32": PRODUCT, "tensor_fp16": PRODUCT}}


def planted_line(file: str, kernel: str) -> int:
    lines = (
        (Path(__file__).resolve().parents[1] / "workloads" / file)
        .read_text(encoding="utf-8")
        .splitlines()
    )
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"planted in {kernel}"))


def byte_errors(workload: str, report: dict) -> list[tuple[str, str, float]]:
    errors = []
    for name, truth in BYTES[workload].items():
        kernel = next(k for k in report["kernels"] if name in k["name"])
        errors.append((name, "bytes", (kernel["dram_bytes_per_launch"] or math.nan) / truth - 1))
    return errors


def flop_errors(workload: str, deep: dict) -> list[tuple[str, str, float]]:
    errors = []
    for name, (precision, each) in THREAD_FLOPS.get(workload, {}).items():
        kernel = next(k for k in deep["kernels"] if k["name"] == name)
        truth = each * kernel["grid"][0] * kernel["block"][0]
        errors.append((name, "flops", kernel["replay"]["flops"][precision] / truth - 1))
    for precision, truth in LAUNCH_FLOPS.get(workload, {}).items():
        most = max(k["replay"]["flops"][precision] for k in deep["kernels"] if k["replay"])
        errors.append((f"matrix product, {precision}", "flops", most / truth - 1))
    return errors
