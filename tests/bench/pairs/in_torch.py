"""PyTorch pairs. Usage: in_torch.py NAME before|after [STEPS]; it prints as harness.cu does."""

import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import nn

Step = Callable[[], torch.Tensor]


def perceptron(width: int, layers: int) -> nn.Module:
    return nn.Sequential(*(m for _ in range(layers) for m in (nn.Linear(width, width), nn.Tanh())))


def captured(step: Step) -> Step:
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = step()
    return lambda keep=step: graph.replay() or output


def torch_tf32(after: bool) -> Step:
    """A wide network in FP32, and then with TF32 allowed."""
    torch.backends.cuda.matmul.allow_tf32 = after
    model, inputs = perceptron(4096, 3), torch.randn(4096, 4096)
    return lambda: model(inputs)


def torch_graph(after: bool) -> Step:
    """A deep, narrow network, run eagerly and then as a graph."""
    model, inputs = perceptron(256, 20).bfloat16(), torch.randn(64, 256).bfloat16()
    return captured(lambda: model(inputs)) if after else lambda: model(inputs)


def torch_no_item(after: bool) -> Step:
    """The host draws each step's scale, and reads each loss back or sums them on the GPU."""
    matrix, total = torch.randn(6144, 6144).bfloat16(), torch.zeros(())

    def step() -> torch.Tensor:
        scale = sum(i % 3 for i in range(3000)) / 3000
        loss = (matrix @ matrix)[0].float().abs().mean() * scale
        if after:
            total.add_(loss)
        else:
            loss.item()
        return loss

    return step


def torch_pinned(after: bool) -> Step:
    """Each batch comes from pageable memory, and then from pinned. It is held out."""
    model = perceptron(4096, 8).bfloat16()
    batch = torch.randn(4096, 4096, device="cpu", dtype=torch.bfloat16)
    batch = batch.pin_memory() if after else batch
    return lambda: model(batch.cuda())


def torch_cached_mask(after: bool) -> Step:
    """Python works out which columns to keep for each step, and then once. It is held out."""
    model, inputs = perceptron(4096, 2).bfloat16(), torch.randn(8192, 4096).bfloat16()

    def kept_columns() -> int:
        return 128 * sum(all(n % d for d in range(2, n)) for n in range(2, 1400)) // 8

    kept = kept_columns()
    return lambda: model(inputs)[:, : kept if after else kept_columns()]


def torch_fused(after: bool) -> Step:
    """A scaled sum in two calls, and then in one. It is held out."""
    x, z = torch.randn(2, 1 << 26)
    return lambda: (torch.add(z, x, alpha=2) if after else x * 2 + z)[: 1 << 20]


def step_us(step: Step, steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / steps * 1e6


@torch.no_grad()
def main(name: str, variant: str, *count: str) -> None:
    torch.manual_seed(0)
    with torch.device("cuda"):
        step = globals()[name](variant == "after")
    step_us(step, 2)
    steps = int(count[0]) if count else 1
    while not count and steps * step_us(step, steps) < 5e4:
        steps *= 2
    median = statistics.median(step_us(step, steps) for _ in range(1 if count else 5))
    print(f"{median:.4f} {step().cpu().double().abs().sum():.7g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
