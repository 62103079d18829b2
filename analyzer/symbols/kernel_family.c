// An author's kernel may have any name, so nothing is read from that but whether it is attention.
#include "analyzer/symbols/kernel_family.h"

#include <string.h>

#define WORDS(...)                                                                                 \
  (const char *const[]) { __VA_ARGS__, nullptr }

static const char *const layout_conversions[] = {"nchwToNhwc", "nhwcToNchw", nullptr};

// The first row that has a word in the name decides. Compilers name a kernel after all that it
// does, so their rows come first.
static const struct {
  enum family family;
  const char *const *words;
} families[] = {
    {FAMILY_ELEMENTWISE, WORDS("triton_poi_")},
    {FAMILY_PRODUCTS, WORDS("triton_tem_")},
    {FAMILY_LAYOUT, layout_conversions},
    {FAMILY_SOFTMAX, WORDS("oftmax", "SoftMax")},
    {FAMILY_NORMALISATION, WORDS("bn_fw", "bn_bw", "batch_norm", "batchnorm", "layer_norm",
                                 "LayerNorm", "GammaBeta", "Moments", "rms_norm", "GroupNorm")},
    {FAMILY_REDUCTIONS, WORDS("triton_red_", "triton_per_")},
    {FAMILY_CONVOLUTIONS,
     WORDS("fprop", "dgrad", "wgrad", "onvol", "scudnn", "inograd", "conv_depthwise")},
    {FAMILY_PRODUCTS, WORDS("nvjet", "gemm", "gemv", "splitKreduce")},
    {FAMILY_LAYOUT, WORDS("copy", "Copy", "ranspose", "concatenate", "gather", "scatter",
                          "index_elementwise", "indexSelect", "embedding", "cupy_take")},
    {FAMILY_REDUCTIONS, WORDS("educe", "pool", "scan", "Scan", "Sort", "cupy_sum", "cupy_mean")},
    {FAMILY_ELEMENTWISE,
     WORDS("elementwise", "dropout", "multi_tensor_apply", "loop_", "wrapped_", "cupy_")},
};

static bool has_any(const char *name, const char *const *words) {
  for (; *words; words++)
    if (strstr(name, *words)) return true;
  return false;
}

static enum family family_of(const struct function *function, const char *name) {
  bool is_generated = !strncmp(name, "triton_", strlen("triton_"));
  if (function->communicates) return FAMILY_COMMUNICATION;
  if (function->attends && !is_generated) return FAMILY_ATTENTION;
  if (!function->library) return FAMILY_OTHER;
  if (function->optimizes) return FAMILY_OPTIMIZER;
  for (size_t i = 0; i < COUNT_OF(families); i++)
    if (has_any(name, families[i].words)) return families[i].family;
  return FAMILY_OTHER;
}

// A kernel for narrow numbers mostly names a wider type too, in which it adds them up.
static int number_bytes_in(const char *name) {
  if (has_any(name, WORDS("bf16", "f16", "fp16", "BFloat16", "Half", "half", "float16", "nvjet_t",
                          "nvjet_h", "_tst_", "_hsh_", "OpaqueType<2u>")))
    return 2;
  if (has_any(name, WORDS("<float", " float", "f32", "float32", "sgemm", "scudnn", "s1688gemm",
                          "OpaqueType<4u>")))
    return 4;
  return has_any(name, WORDS("<double", "f64", "float64", "dgemm", "OpaqueType<8u>")) ? 8 : 0;
}

void kernel_family_describe(struct function *function, const char *bare_name) {
  enum family family = function->family = family_of(function, bare_name);
  if (!function->library) return;
  function->number_bytes = number_bytes_in(bare_name);
  function->converts_layout = has_any(bare_name, layout_conversions);
  function->lacks_tensor_cores =
      has_any(bare_name, WORDS("simt", "ffma", "sgemm", "scudnn", "gemv", "conv_depthwise"));
  function->is_unaligned =
      has_any(bare_name, WORDS("_align1", "_align2")) && !strstr(bare_name, "_align16");
  function->is_fusable =
      family >= FAMILY_NORMALISATION && family <= FAMILY_LAYOUT &&
      (strstr(bare_name, "at::native::") || strstr(bare_name, "softmax_warp") ||
       !strcmp(function->library, "CuPy")) &&
      !has_any(bare_name, WORDS("multi_tensor_apply", "scan", "Sort", "embedding"));
}
