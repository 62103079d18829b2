"""Prints seeded random operators, with their inputs and PyTorch's count of their work.

The tensors have no data, so this needs no GPU.
"""

import json
import random

import torch
from torch.utils.flop_counter import FlopCounterMode

aten, chance, rows = torch.ops.aten, random.Random(0), []


def sizes(count: int, least: int = 1, most: int = 40) -> list[int]:
    return [chance.randint(least, most) for _ in range(count)]


def tensor(*shape: int) -> torch.Tensor:
    return torch.empty(shape, device="meta")


def count(name: str, operator, *arguments, **settings) -> torch.Tensor:
    with FlopCounterMode(display=False) as counter:
        result = operator(*arguments)
    words = [f"f32{list(a.shape)}" for a in arguments if isinstance(a, torch.Tensor)]
    words += [f"{key}={','.join(str(int(v)) for v in values)}" for key, values in settings.items()]
    rows.append([f"aten::{name}", " ".join(words).replace(", ", ","), counter.get_total_flops()])
    return result


def convolve(transposed: bool) -> None:
    """PyTorch counts a weight's gradient as if there were one group, so it gets only one."""
    axes, groups, (batch, inner, outer) = chance.randint(1, 3), chance.choice([1, 1, 4]), sizes(3)
    stride, padding, dilation = sizes(axes, 1, 3), sizes(axes, 0, 2), sizes(axes, 1, 2)
    image = tensor(batch, inner * groups, *sizes(axes, 12))
    channels = (inner * groups, outer) if transposed else (outer * groups, inner)
    weight = tensor(*channels, *sizes(axes, 1, 5))
    rest = stride, padding, dilation, transposed, [0] * axes, groups
    settings = {"padding": padding, "stride": stride, "dilation": dilation, "groups": [groups]}
    name = "cudnn_convolution" + "_transpose" * transposed
    result = count(name, aten.convolution, image, weight, None, *rest, **settings)
    mask = [groups > 1 or chance.random() < 0.7, groups == 1, False]
    settings = {"transposed": [transposed], "output_mask": mask}
    arguments = result, image, weight, None, *rest, mask
    count("convolution_backward", aten.convolution_backward, *arguments, **settings)


for _ in range(30):
    batch, m, k, n = sizes(4)
    count("mm", aten.mm, tensor(m, k), tensor(k, n))
    count("addmm", aten.addmm, tensor(n), tensor(m, k), tensor(k, n))
    count("bmm", aten.bmm, tensor(batch, m, k), tensor(batch, k, n))
    convolve(transposed=False), convolve(transposed=True)
    qkv = tensor(batch, k, m, 64), tensor(batch, k, n, 64), tensor(batch, k, n, 64)
    flash = aten._scaled_dot_product_flash_attention
    count("_cudnn_attention_forward", flash, *qkv, is_causal=[0])
print(json.dumps(rows))
