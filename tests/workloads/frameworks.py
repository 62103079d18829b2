"""Adds two large arrays 200 times in one framework, and prints a sum. Usage: frameworks.py NAME"""

import multiprocessing
import os
import sys

COUNT, ROUNDS, BLOCK = 1 << 26, 200, 256


def in_torch(add=lambda a, b: a + b) -> float:
    import torch

    a, b = torch.zeros(COUNT, device="cuda"), torch.ones(COUNT, device="cuda")
    for _ in range(ROUNDS):
        a = add(a, b)
    return a[::4096].sum().item()


def compiled() -> float:
    import torch

    return in_torch(torch.compile(lambda a, b: a + 2 * b))


def loader() -> float:
    """Its workers are forked after CUDA has started."""
    import torch

    a, b = torch.zeros(COUNT, device="cuda"), torch.ones(COUNT, device="cuda")
    numbers = torch.arange(ROUNDS // 2, dtype=torch.float32)
    for _ in range(2):
        for number in torch.utils.data.DataLoader(numbers, num_workers=4, pin_memory=True):
            a = a + b
            b[:1].copy_(number, non_blocking=True)
    return a[::4096].sum().item()


def ranks() -> float:
    import torch
    import torch.distributed as job

    job.init_process_group("gloo")
    job.barrier()
    total = torch.tensor([in_torch()], device="cuda")
    job.all_reduce(total)
    job.destroy_process_group()
    return total.item()


def profiled(early: bool) -> float:
    """PyTorch's own profiler starts before CUDA does, or after."""
    import torch

    if not early:
        in_torch()
    with torch.profiler.profile():
        in_torch()
    return in_torch()


def in_jax() -> float:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    add, a, b = jax.jit(lambda a, b: a + b), jax.numpy.zeros(COUNT), jax.numpy.ones(COUNT)
    for _ in range(ROUNDS):
        a = add(a, b)
    return float(a[12345])


def in_cupy() -> float:
    import cupy

    a, b = cupy.zeros(COUNT), cupy.ones(COUNT)
    for _ in range(ROUNDS):
        a += b
    return float(a[12345])


def spawned() -> float:
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        total = sum(result.get() for result in [pool.apply_async(in_cupy) for _ in range(2)])
        pool.close()
        pool.join()
    return total


def in_triton() -> float:
    import triton
    import triton.language as tl

    @triton.jit
    def add_to(a, b, size: tl.constexpr):
        at = tl.program_id(0) * size + tl.arange(0, size)
        tl.store(a + at, tl.load(a + at) + tl.load(b + at))

    return in_torch(lambda a, b: (add_to[(COUNT // 1024,)](a, b, 1024), a)[1])


def in_numba() -> float:
    import numpy as np

    np.row_stack = np.vstack  # numba-cuda 0.30 needs a name that NumPy 2.5 has dropped.
    from numba import cuda

    @cuda.jit
    def add_to(a, b):
        at = cuda.grid(1)
        a[at] += b[at]

    a, b = cuda.to_device(np.zeros(COUNT)), cuda.to_device(np.ones(COUNT))
    for _ in range(ROUNDS):
        add_to[COUNT // BLOCK, BLOCK](a, b)
    return float(a[12345])


PROGRAMS = {
    "eager": in_torch,
    "compiled": compiled,
    "loader": loader,
    "ranks": ranks,
    "jax": in_jax,
    "cupy": in_cupy,
    "spawned": spawned,
    "triton": in_triton,
    "numba": in_numba,
    "profiler_first": lambda: profiled(early=True),
    "profiler_later": lambda: profiled(early=False),
}

if __name__ == "__main__":
    sys.stdout.write(f"{PROGRAMS[sys.argv[1]]()}\n")
