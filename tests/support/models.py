"""Traces of made-up models on an H100, whose steps are lists of operators."""

from dataclasses import dataclass, field

from trace_builder import US, Trace

STEPS = 20
FRAMEWORK = 2
# In operations or bytes for each nanosecond.
DRAM, BF16, TF32, FP32 = 3352, 989_000, 495_000, 2 * 128 * 132 * 1.98
H100 = {"name": "NVIDIA H100 80GB HBM3", "sm_count": 132}
PRODUCT = "nvjet_tst_128x128_64x6_2x1_v_bz_TNT"
TF32_PRODUCT = "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32_cublas"
FP32_PRODUCT = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_ffma_cublas"
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, Functor>(int)"


@dataclass
class Launch:
    operator: str | None
    inputs: str
    ns: float = 100 * US
    kernel: str = ELEMENTWISE
    line: int = 10
    inner_frames: tuple = ()
    blocks: int = 1320
    backward: int = 0
    shares: dict = field(default_factory=dict)


def model(*step: Launch, device: dict = H100) -> Trace:
    """The host keeps ahead of the GPU, and marks each step."""
    trace, work = Trace(), []
    trace.tables["devices"][0] |= device
    kernels = {}
    for launch in step:
        key = launch.kernel, launch.blocks
        kernels[key] = kernels[key] if key in kernels else trace.kernel(*key)
        site = trace.site(
            ("model.py", launch.line, "forward"),
            *launch.inner_frames,
            operator=launch.operator,
            inputs=launch.inputs,
            backward=launch.backward,
        )
        work.append((kernels[key], site, launch))
    host, gpu = 0, 10 * US
    for _ in range(STEPS):
        start = host
        for kernel, site, launch in work:
            call = trace.call("cuLaunchKernel", host, US, site=site)
            host, gpu = (
                host + US,
                trace.launch(kernel, gpu, round(launch.ns), call, **launch.shares),
            )
        trace.range("step", start, host)
    return trace
