"""PyTorch programs that each have one slow line. Usage: planted_lines.py NAME"""

import sys
import time
import timeit

import torch

STEPS = 150


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 4 * STEPS

    def __getitem__(self, index):
        time.sleep(0.002)  # line: dataset
        return torch.ones(256)


def product():
    a, b = (torch.randn(size, size, device="cuda", requires_grad=True) for size in (256, 4096))
    for _ in range(STEPS):
        small = (a @ a).relu()
        large = b @ b  # line: product
        (small.sum() + large.sum()).backward()


def sync():
    """The host works three quarters as long as the GPU, and but for the sync would overlap it."""
    x = torch.ones(1 << 30, device="cuda")
    host_seconds = 0.75 * min(timeit.repeat(lambda: x.sum().item(), number=1))
    for _ in range(STEPS):
        y = x.sum()
        y.item()  # line: sync
        until = time.perf_counter() + host_seconds
        while time.perf_counter() < until:
            pass


def dataset():
    for batch in torch.utils.data.DataLoader(Slow(), 4):
        batch.cuda().sin().sum()


def loader():
    for batch in torch.utils.data.DataLoader(Slow(), 4, num_workers=1):  # line: loader
        batch.cuda().sin().sum()


def pageable():
    small, large = torch.ones(256).pin_memory(), torch.ones(1 << 23)
    for _ in range(STEPS):
        x = small.cuda(non_blocking=True)
        y = large.cuda()  # line: pageable
        x.sum() + y.sum()


def allocation():
    x = torch.ones(1 << 20, device="cuda")
    for _ in range(STEPS):
        y = torch.ones(1 << 26, device="cuda")  # line: allocation
        x.sum() + y.sum()
        del y
        torch.cuda.empty_cache()  # line: free


globals()[sys.argv[1]]()
torch.cuda.synchronize()
