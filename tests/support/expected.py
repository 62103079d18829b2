"""What is known of the workloads by construction. Recordings and live runs must both show it."""

from pathlib import Path

from known_work import PLANTED, TOLERANCES, byte_errors, flop_errors, planted_line
from support import Case, by_name

ZOO = {
    "dram_triad": ("bandwidth", "dram"),
    "strided_read": ("bandwidth", None),
    "l2_resident": ("bandwidth", "l2"),
    "bank_conflict": ("bandwidth", "l1"),
    "fp32_fma": ("compute", "fp32"),
    "fp64_fma": ("compute", "fp64"),
    "sfu_sin": ("compute", "sfu"),
    "divergent": ("compute", None),
    "latency_chase": ("latency", None),
    "atomic_hot": ("latency", None),
    "smem_starved": ("latency", None),
    "one_block": ("underfilled", None),
    "tail_wave": ("underfilled", None),
    "straggler": ("underfilled", None),
}
TRIAD_BYTES = 3 * 4 * 2**26


def check_zoo_budgets(case: Case, report: dict, repeats: int, basis: str = "sampled") -> None:
    kernels = by_name(report)
    case.assertTrue(report["complete"])
    for name, verdict in ZOO.items():
        case.assert_verdict(kernels[name], *verdict, basis)
        case.assertEqual(kernels[name]["launches"], repeats)
    case.assertAlmostEqual(
        kernels["dram_triad"]["dram_bytes_per_launch"] / TRIAD_BYTES, 1, delta=0.05
    )
    case.assertEqual(kernels["smem_starved"]["occupancy"]["theoretical"], 0.0625)
    case.assertEqual(kernels["smem_starved"]["occupancy"]["limiter"], "shared_memory")
    case.assertAlmostEqual(kernels["smem_starved"]["occupancy"]["achieved"], 0.0625, delta=0.005)
    case.assertAlmostEqual(kernels["one_block"]["serial_fraction"], 1, delta=0.02)
    case.assertAlmostEqual(kernels["tail_wave"]["serial_fraction"], 0.5, delta=0.05)
    case.assertGreater(kernels["straggler"]["serial_fraction"], 0.85)


def check_zoo_access(case: Case, report: dict) -> None:
    wastes = {k["short_name"]: k["access"]["waste"] for k in report["kernels"] if k["access"]}
    case.assertEqual(
        {name: waste for name, waste in wastes.items() if waste != "none"},
        {"strided_read": "uncoalesced", "bank_conflict": "bank_conflicts"},
    )
    case.assertEqual(wastes["dram_triad"], "none")


def check_zoo_stalls(case: Case, report: dict) -> None:
    kernels = by_name(report)
    for name in ZOO:
        case.assertAlmostEqual(
            sum(stall["share"] for stall in kernels[name]["stalls"]), 1, places=3
        )
    for name in ("dram_triad", "latency_chase", "smem_starved"):
        case.assertEqual(kernels[name]["stalls"][0]["reason"], "long_scoreboard")


def check_tensor_kernels_are_not_blamed(case: Case, report: dict) -> None:
    for kernel in report["kernels"]:
        if kernel["name"].startswith(("nvjet", "cudnn_generated")) and kernel["access"]:
            case.assertEqual(kernel["access"]["waste"], "none", kernel["short_name"])


def check_training(case: Case, report: dict) -> None:
    check_tensor_kernels_are_not_blamed(case, report)
    kernels = report["kernels"]
    known = [
        k for k in kernels if k["basis"] == "sampled" and k["budget"] != "unknown" and k["stalls"]
    ]
    case.assertTrue(report["complete"])
    case.assertGreaterEqual(sum(k["total_ns"] for k in known), 0.95 * report["totals"]["kernel_ns"])
    case.assert_verdict(kernels[0], "compute", "tensor")
    case.assert_verdict(
        next(k for k in kernels if "SoftMaxBackward" in k["name"]), "bandwidth", "dram"
    )


def check_zoo_deep(case: Case, report: dict) -> None:
    check_zoo_budgets(case, report, 20, "exact")
    check_zoo_stalls(case, report)
    for name, quantity, error in byte_errors("zoo", report) + flop_errors("zoo", report):
        case.assertLess(abs(error), TOLERANCES[quantity], name)
    kernels = by_name(report)
    replays = {name: kernels[name]["replay"] for name in ZOO}
    case.assertEqual(replays["dram_triad"]["sectors_per_request"], 16)
    case.assertEqual(replays["strided_read"]["sectors_per_request"], (32 + 4) / 2)
    case.assertGreater(replays["bank_conflict"]["bank_conflict_share"], 0.95)
    case.assertGreater(replays["l2_resident"]["l2_hit_rate"], 0.9)
    for name, pipe, roof in (("dram_triad", "fp32", "dram"), ("fp64_fma", "fp64", "pipe")):
        roofline = kernels[name]["roofline"]
        case.assertEqual(
            (roofline["basis"], roofline["pipe"], roofline["roof"]), ("exact", pipe, roof)
        )
        case.assertGreater(roofline["share_of_roof"], 0.85)
    case.assertAlmostEqual(kernels["dram_triad"]["roofline"]["flops_per_byte"], 2 / 12, delta=0.01)


def check_planted(case: Case, report: dict) -> None:
    kernels = by_name(report)
    for name in PLANTED:
        case.assertEqual(kernels[name]["lines"][0]["line"], planted_line("planted.cu", name))
    case.assertGreater(kernels["spill"]["replay"]["local_bytes"], 8192 * 256 * 64 * 4)
    case.assertEqual(kernels["conflict"]["replay"]["local_bytes"], 0)


def check_training_steps(case: Case, trace: Path, steps: int) -> None:
    """The backward pass is launched by a thread that opens no range."""
    report = case.report(trace)
    steady = report["program"]["steady_state"]
    case.assertAlmostEqual(steady["steps"], steps, delta=3)
    case.assertLess(steady["serial_fraction"], 0.1)
    case.assertGreater(report["program"]["start_up"]["serial_fraction"], 0.9)
    times = {entry["name"]: entry["kernel_ns"] for entry in report["ranges"]}
    for name in ("forward", "backward"):
        kernels = case.report(trace, "--range", name)["kernels"]
        case.assertEqual(sum(k["total_ns"] for k in kernels), times[name])
        case.assertEqual(any("Backward" in k["name"] for k in kernels), name == "backward")
        case.assertEqual(any("SoftMaxForward" in k["name"] for k in kernels), name == "forward")
    in_steps = times["forward"] + times["backward"] + times["optimizer"]
    case.assertAlmostEqual(in_steps / report["totals"]["kernel_ns"], 1, delta=0.01)


def check_profiled_graph(case: Case, report: dict) -> None:
    """Of three windows of 100 launches, each may lose its last, but must then say so."""
    (kernel,) = report["kernels"]
    case.assertGreaterEqual(kernel["launches"], 2970)
    case.assertEqual(report["complete"], kernel["launches"] == 3000)
    case.assertLess(kernel["total_ns"] / kernel["launches"], 1.2 * kernel["median_ns"])
