// To add an operator, add its name to a row. Only an innermost operator, which launches kernels
// itself, is ever looked up.
#include "analyzer/operators/operator_table.h"

#include <stdio.h>
#include <string.h>

// These are PyTorch's names without "aten::", each between spaces. An operator that works in place
// has the row of its name without the final underscore. Outside the first three families, the
// operations for each element are nominal: a function such as a root counts as one.
// clang-format off
static const struct operator_row rows[] = {
  {FAMILY_PRODUCTS, ONE_KERNEL, formula_product, {0}, " mm bmm mv _int_mm _scaled_mm gemm "},
  {FAMILY_PRODUCTS, ONE_KERNEL, formula_product, {1}, " addmm baddbmm addmv _addmm_activation "},

  {FAMILY_CONVOLUTIONS, SEVERAL_KERNELS, formula_convolution, {},
   " cudnn_convolution _conv_depthwise2d conv_depthwise3d "},
  {FAMILY_CONVOLUTIONS, SEVERAL_KERNELS, formula_transposed_convolution, {},
   " cudnn_convolution_transpose "},
  {FAMILY_CONVOLUTIONS, SEVERAL_KERNELS, formula_convolution_backward, {}, " convolution_backward "},
  {FAMILY_CONVOLUTIONS, SEVERAL_KERNELS, nullptr, {},
   " cudnn_convolution_backward_input cudnn_convolution_backward_weight miopen_convolution "},

  {FAMILY_ATTENTION, SEVERAL_KERNELS, formula_attention, {1},
   " _flash_attention_forward _efficient_attention_forward "},
  {FAMILY_ATTENTION, SEVERAL_KERNELS, formula_attention, {2},
   " _cudnn_attention_forward _scaled_dot_product_cudnn_attention "},
  {FAMILY_ATTENTION, SEVERAL_KERNELS, formula_attention_backward, {1},
   " _flash_attention_backward _efficient_attention_backward "},
  {FAMILY_ATTENTION, SEVERAL_KERNELS, formula_attention_backward, {2},
   " _cudnn_attention_backward _scaled_dot_product_cudnn_attention_backward "},

  {FAMILY_NORMALISATION, SEVERAL_KERNELS, formula_passes, {2, 7},
   " native_layer_norm native_group_norm native_batch_norm cudnn_batch_norm miopen_batch_norm"
   " _native_batch_norm_legit _batch_norm_with_update _fused_rms_norm "},
  {FAMILY_NORMALISATION, SEVERAL_KERNELS, formula_passes, {3, 12},
   " native_layer_norm_backward native_group_norm_backward native_batch_norm_backward"
   " cudnn_batch_norm_backward miopen_batch_norm_backward batch_norm_backward"
   " _fused_rms_norm_backward "},

  {FAMILY_SOFTMAX, ONE_KERNEL, formula_passes, {2, 5}, " _softmax _log_softmax "},
  {FAMILY_SOFTMAX, ONE_KERNEL, formula_passes, {3, 4},
   " _softmax_backward_data _log_softmax_backward_data "},

  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_elementwise, {1, 1},
   " abs neg sign sgn exp exp2 expm1 log log2 log1p sqrt rsqrt reciprocal sin cos tan tanh erf"
   " floor ceil round relu clamp clamp_min clamp_max hardtanh threshold leaky_relu nan_to_num"
   " bitwise_not logical_not tril triu "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_elementwise, {1, 5},
   " gelu silu sigmoid mish elu softplus hardswish hardsigmoid "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_elementwise, {2, 1},
   " add sub rsub mul div pow remainder fmod floor_divide maximum minimum masked_fill bitwise_and"
   " bitwise_or bitwise_xor threshold_backward hardtanh_backward leaky_relu_backward"
   " native_dropout_backward "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_elementwise, {2, 3},
   " lerp tanh_backward sigmoid_backward mse_loss "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_elementwise, {2, 10},
   " gelu_backward silu_backward mish_backward elu_backward softplus_backward hardswish_backward"
   " hardsigmoid_backward "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_elementwise, {3, 3},
   " addcmul addcdiv mse_loss_backward "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_elementwise, {3, 0}, " where "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_comparison, {2, 1},
   " eq ne lt le gt ge logical_and logical_or "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_comparison, {1, 1}, " isnan isneginf isposinf "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_dropout, {}, " native_dropout "},
  {FAMILY_ELEMENTWISE, ONE_KERNEL, formula_passes, {1, 0},
   " fill zero arange normal uniform bernoulli exponential random "},

  {FAMILY_OTHER, IN_PIECES, formula_for_each, {1, 1},
   " _foreach_sqrt _foreach_neg _foreach_reciprocal _foreach_abs "},
  {FAMILY_OTHER, IN_PIECES, formula_for_each, {2, 1},
   " _foreach_add _foreach_sub _foreach_mul _foreach_div _foreach_maximum _foreach_lerp "},
  {FAMILY_OTHER, IN_PIECES, formula_for_each, {3, 3}, " _foreach_addcmul _foreach_addcdiv "},
  {FAMILY_OPTIMIZER, IN_PIECES, formula_passes, {7, 14}, " _fused_adam _fused_adamw "},
  {FAMILY_OPTIMIZER, IN_PIECES, nullptr, {}, " _fused_sgd _fused_adagrad "},

  {FAMILY_REDUCTIONS, ONE_KERNEL, formula_passes, {1, 1},
   " sum mean prod max min amax amin aminmax argmax argmin any all count_nonzero "},
  {FAMILY_REDUCTIONS, SEVERAL_KERNELS, formula_passes, {1, 2},
   " norm linalg_vector_norm var std var_mean std_mean topk _adaptive_avg_pool2d"
   " _adaptive_avg_pool2d_backward avg_pool2d_backward "},
  {FAMILY_REDUCTIONS, SEVERAL_KERNELS, formula_passes, {2, 1}, " cumsum cumprod dot sort "},
  {FAMILY_REDUCTIONS, IN_PIECES, formula_all_inputs, {1, 2}, " _foreach_norm "},
  {FAMILY_REDUCTIONS, ONE_KERNEL, formula_pooling, {0}, " avg_pool2d "},
  {FAMILY_REDUCTIONS, ONE_KERNEL, formula_pooling, {8}, " max_pool2d_with_indices "},
  {FAMILY_REDUCTIONS, ONE_KERNEL, formula_all_inputs, {1, 1}, " max_pool2d_with_indices_backward "},

  {FAMILY_LAYOUT, ONE_KERNEL, formula_copy, {}, " copy "},
  {FAMILY_LAYOUT, SEVERAL_KERNELS, formula_all_inputs, {2, 0}, " cat "},
  {FAMILY_LAYOUT, SEVERAL_KERNELS, formula_passes, {2, 0}, " flip roll embedding_dense_backward "},
  {FAMILY_LAYOUT, ONE_KERNEL, formula_select_rows, {}, " index_select "},
  {FAMILY_LAYOUT, ONE_KERNEL, formula_gather, {}, " gather scatter scatter_add nll_loss_forward "},
  {FAMILY_LAYOUT, ONE_KERNEL, nullptr, {},
   " index _index_put_impl index_add index_copy nll_loss_backward "},
};
// clang-format on

// The arguments of a kernel that PyTorch has generated include its results.
static const struct operator_row generated = {
    FAMILY_OTHER, ONE_KERNEL, formula_all_inputs, {1, NAN}};

const struct operator_row *operator_table_find(const char *name) {
  enum { LONGEST_NAME = 60 };
  if (!strncmp(name, "triton_", strlen("triton_")) && strstr(name, "_fused")) return &generated;
  if (!strncmp(name, "aten::", strlen("aten::"))) name += strlen("aten::");
  size_t length = strlen(name);
  if (!length || length > LONGEST_NAME || strchr(name, ' ')) return nullptr;
  char spaced[LONGEST_NAME + sizeof "  "];
  snprintf(spaced, sizeof spaced, " %.*s ", (int)length - (name[length - 1] == '_'), name);
  for (const struct operator_row *row = rows; row < rows + COUNT_OF(rows); row++)
    if (strstr(row->names, spaced)) return row;
  return nullptr;
}
