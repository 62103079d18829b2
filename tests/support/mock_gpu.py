"""The mock driver, for Python programs. It runs on every Python from 3.9.

Tests install it as a module of a framework, so that a program's line is the one that calls it.
"""

import ctypes
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")


class Kernel(ctypes.Structure):
    """A `struct mock_kernel`."""

    _fields_ = [
        ("name", ctypes.c_char_p),
        ("stall", ctypes.c_char_p),
        ("duration_ns", ctypes.c_int64),
        ("dram", ctypes.c_double),
        ("issue", ctypes.c_double),
        ("rest", ctypes.c_char * 32),
    ]


kernels = {}


def start():
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)


def kernel(name, microseconds=1):
    key = name, microseconds
    if key not in kernels:
        kernels[key] = Kernel(name.encode(), b"wait", int(microseconds * 1000), 0.9, 0.1)
    return kernels[key]


def arguments(name, microseconds=1, blocks=800):
    """Those of cuLaunchKernel."""
    return ctypes.byref(kernel(name, microseconds)), blocks, 1, 1, 256, 1, 1, 0, None, None, None


def launch(name, microseconds=1, blocks=800):
    driver.cuLaunchKernel(*arguments(name, microseconds, blocks))


def sync():
    driver.cuCtxSynchronize()


def copy(size):
    driver.cuMemcpyHtoD_v2(ctypes.c_uint64(0), None, ctypes.c_size_t(size))


def begin_capture():
    driver.cuStreamBeginCapture_v2(None, 0)


def end_capture(*nodes):
    """Returns an executable graph of these kernels."""
    driver.cuStreamEndCapture(None, None)
    graph = (ctypes.c_void_p * (len(nodes) + 1))(*map(ctypes.addressof, nodes))
    driver.cuGraphInstantiateWithFlags(ctypes.byref(ctypes.c_void_p()), graph, ctypes.c_uint64(0))
    return graph


def replay(graph):
    driver.cuGraphLaunch(graph, None)


def attach_torch(torch, list_microseconds=1):
    """Makes some of PyTorch's operators launch a kernel when they run on the CPU."""
    library = torch.library.Library("aten", "IMPL")

    def product(a, b):
        launch("product", a.numel() * b.shape[1] / 1000)
        return (a.unsqueeze(2) * b.unsqueeze(0)).sum(1)

    def unslice(gradient, sizes, *_):
        launch("unslice")
        return torch.zeros(sizes)

    def scale(tensors, _):
        launch("scale", list_microseconds)

    def select(source, _, indices):
        launch("select")
        return source[: len(indices)]

    def differentiate(_, image, weight, *settings):
        launch("differentiate")
        return None, torch.zeros_like(weight), None

    def pool(image, *_):
        launch("pool")
        return image.clone()

    library.impl("index_select", select, "CPU")
    library.impl("avg_pool2d", pool, "CPU")
    library.impl("convolution_backward", differentiate, "CPU")
    library.impl("mm", product, "CPU")
    library.impl("slice_backward", unslice, "CPU")
    library.impl("_foreach_mul_.Scalar", scale, "CPU")
    return library


def triton_launcher():
    """Returns a function that holds its arguments as Triton's launcher does."""
    source = "def run(name, *arguments): driver.cuLaunchKernel(*prepare(name))"
    path = Path(__file__).parents[1] / "triton/runtime/jit.py"
    names = {"driver": driver, "prepare": arguments}
    exec(compile(source, str(path), "exec"), names)
    return names["run"]
