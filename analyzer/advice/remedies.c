// The table of the frameworks' calls.
#include "analyzer/advice/remedies.h"

#define PYTORCH(text) [FRAMEWORK_PYTORCH] = "In PyTorch, " text
#define JAX(text) [FRAMEWORK_JAX] = "In JAX, " text
#define CUPY(text) [FRAMEWORK_CUPY] = "In CuPy, " text

static const char *const remedies[REMEDY_COUNT][FRAMEWORK_COUNT] = {
    [REMEDY_GRAPH] = {PYTORCH("use torch.compile(model, mode=\"reduce-overhead\"), or "
                              "torch.cuda.graph."),
                      JAX("put the whole step under one jax.jit."),
                      CUPY("use a stream's begin_capture() and end_capture(), and then the graph's "
                           "launch().")},
    [REMEDY_KEPT_GRAPH] = {"If only its arguments change, set those with "
                           "cudaGraphExecKernelNodeSetParams.",
                           PYTORCH("keep one torch.cuda.CUDAGraph for each shape, copy new data "
                                   "into its inputs, and call its replay()."),
                           JAX("XLA captures again when a buffer moves, so give jax.jit the "
                               "donate_argnums of the state that the step replaces."),
                           CUPY("keep the graph that end_capture() returns, and copy new data into "
                                "its arrays.")},
    [REMEDY_NO_SYNC] = {PYTORCH("keep loss.detach() in place of .item(), .cpu() or a print, and "
                                "read the values later."),
                        JAX("keep the array in place of float(), .item() or block_until_ready(), "
                            "and read the values later."),
                        CUPY("keep the array in place of float(), .get() or a test of its value, "
                             "and read the values later.")},
    [REMEDY_POOL] = {"cudaMallocAsync has one.",
                     PYTORCH("there is one, so take out any torch.cuda.empty_cache()."),
                     JAX("there is one, unless XLA_PYTHON_CLIENT_ALLOCATOR is set to platform."),
                     CUPY("there is one, so take out any free_all_blocks().")},
    [REMEDY_PINNING] = {"Allocate it with cudaMallocHost.",
                        PYTORCH("give a DataLoader pin_memory=True, or call a tensor's "
                                "pin_memory(), and copy with non_blocking=True."),
                        CUPY("allocate it with cupyx.empty_pinned.")},
    [REMEDY_OVERLAP] = {PYTORCH("copy the next batch with non_blocking=True, under "
                                "torch.cuda.stream() of a second stream."),
                        JAX("call jax.device_put on the next batch before the step."),
                        CUPY("give set() or get() a second cupy.cuda.Stream(non_blocking=True).")},
    [REMEDY_ONE_COMPILATION] = {PYTORCH("TORCH_LOGS=recompiles says what changed, and "
                                        "torch.compile(model, dynamic=True) allows any size."),
                                JAX("JAX_EXPLAIN_CACHE_MISSES=1 says what changed. Call jax.jit "
                                    "once, outside the loop."),
                                CUPY("pass what changes as an argument, and not in the kernel's "
                                     "source.")},
    [REMEDY_ONE_ATTENTION_PLAN] = {PYTORCH("call torch.backends.cuda.enable_cudnn_sdp(False).")},
    [REMEDY_ONE_CONVOLUTION_PLAN] = {PYTORCH("leave torch.backends.cudnn.benchmark off while "
                                             "shapes vary.")},
    [REMEDY_FUSION] = {PYTORCH("use torch.compile on the model, or on the function with these "
                               "lines."),
                       JAX("put them under one jax.jit."),
                       CUPY("put them in a function under @cupy.fuse().")},
    [REMEDY_TF32] = {"With cuBLAS, set the math mode CUBLAS_TF32_TENSOR_OP_MATH.",
                     PYTORCH("call torch.set_float32_matmul_precision(\"high\")."),
                     JAX("leave jax_default_matmul_precision at its default."),
                     CUPY("set the environment variable CUPY_TF32=1.")},
    [REMEDY_BF16] = {PYTORCH("run the forward pass and the loss under torch.autocast(\"cuda\", "
                             "torch.bfloat16)."),
                     JAX("give the layers dtype=jnp.bfloat16, and keep the parameters and the loss "
                         "in float32.")},
    [REMEDY_FP16] = {PYTORCH("run the forward pass and the loss under torch.autocast(\"cuda\", "
                             "torch.float16), and train with a torch.amp.GradScaler."),
                     JAX("give the layers dtype=jnp.float16, and scale the loss.")},
    [REMEDY_FP32] = {PYTORCH("make the tensors with dtype=torch.float32."),
                     CUPY("make the arrays with dtype=cupy.float32.")},
    [REMEDY_FUSED_ATTENTION] = {PYTORCH("call torch.nn.functional.scaled_dot_product_attention.")},
    [REMEDY_CHANNELS_LAST] = {PYTORCH("call .to(memory_format=torch.channels_last) on the model "
                                      "and on each batch.")},
};

void remedies_write(FILE *out, enum framework framework, enum remedy remedy) {
  if (remedies[remedy][framework]) fprintf(out, " %s", remedies[remedy][framework]);
}
