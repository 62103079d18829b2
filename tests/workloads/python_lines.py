"""Programs for the mock GPU that each have one slow line. Usage: python_lines.py NAME"""

import sys
import time

from cupy import mock_gpu as gpu


def load():
    time.sleep(0.01)  # line: load


def starved():
    for _ in range(40):
        load()
        gpu.launch("a", 500), gpu.launch("b", 500)


def graph():
    gpu.begin_capture()
    gpu.launch("light", 100)  # line: light
    gpu.launch("heavy", 900)  # line: heavy
    captured = gpu.end_capture(gpu.kernel("light", 100), gpu.kernel("heavy", 900))
    time.sleep(0.3)
    for _ in range(400):
        gpu.replay(captured), gpu.sync()


def model():
    import torch

    library = gpu.attach_torch(torch)
    small, large = (torch.ones(16, width, requires_grad=True) for width in (16, 512))
    listed = [torch.ones(10) for _ in range(7)]
    for _ in range(1500):
        x = torch.mm(torch.ones(8, 16), small)  # line: small
        y = x[:4]  # line: view
        z = torch.mm(y, large)  # line: large
        z.sum().backward()
        torch._foreach_mul_(listed, 1.0)  # line: list
    half = torch.ones(3, 5, dtype=torch.bfloat16)
    gpu.triton_launcher()("fused", half, 15, small)  # line: triton
    return library


def varying():
    """The kernel and its grid stay the same, while the shapes do not."""
    import torch

    library = gpu.attach_torch(torch)
    for step in range(6000):
        inner = 1 << step % 3 * step % 5
        torch.mm(torch.ones(64 // inner, inner), torch.ones(inner, 4))
    return library


def settings():
    import torch

    library = gpu.attach_torch(torch)
    image, weight = torch.ones(2, 3, 8, 8), torch.ones(4, 3, 3, 3, requires_grad=True)
    for _ in range(20):
        torch.conv2d(image, weight).sum().backward()
        torch.nn.functional.avg_pool2d(image, 3, (2, 1), 1)
        torch.index_select(image, -4, torch.tensor([0]))
    return library


class Samples:
    def __len__(self):
        return 40

    def __getitem__(self, index):
        load()
        return index


def feed(passes, **options):
    import multiprocessing

    import torch

    multiprocessing.set_start_method("fork")
    loader = torch.utils.data.DataLoader(Samples(), **options)
    for _ in range(passes):
        for _ in loader:
            gpu.launch("a", 500), gpu.launch("b", 500)


def no_workers():
    feed(1)


def one_worker():
    feed(1, num_workers=1)


def new_workers():
    feed(12, num_workers=1, sampler=[0])


def adam():
    import torch

    library = gpu.attach_torch(torch, list_microseconds=3000)
    weight = torch.ones(4, requires_grad=True)
    weight.grad, optimizer = torch.ones(4), torch.optim.Adam([weight], foreach=True)
    for _ in range(40):
        gpu.launch("a", 500), optimizer.step()
    return library


def profiled():
    import torch

    with torch.profiler.profile(record_shapes=True) as profile:
        library = model()
    print(sum(event.name == "aten::_foreach_mul_" for event in profile.events()))
    return library


gpu.start()
globals()[sys.argv[1]]()
gpu.sync()
