// `make test-python` checks each row against the schemas of several releases of PyTorch.
#include "schema/operator_settings.h"

#include "schema/base/array.h"

#include <stdio.h>
#include <string.h>

enum { LARGEST_VALUE = 99999 };
static_assert(MAX_SETTINGS * (sizeof " custom_mask_type" + MAX_SETTING_VALUES * sizeof "-99999") <
                  MAX_SETTINGS_BYTES,
              "the text must fit");

// These are the innermost operators, which launch the kernels.
static const struct {
  const char *name;
  struct setting settings[MAX_SETTINGS + 1];
} operators[] = {{"cudnn_convolution", {{"padding", 2}, {"stride", 3}, {"dilation", 4}}},
                 {"cudnn_convolution_transpose",
                  {{"padding", 2}, {"stride", 4}, {"dilation", 5}, {"groups", 6}}},
                 {"_conv_depthwise2d", {{"stride", 4}, {"padding", 5}, {"dilation", 6}}},
                 {"conv_depthwise3d", {{"stride", 4}, {"padding", 5}, {"dilation", 6}}},
                 {"convolution_backward", {{"transposed", 7}, {"output_mask", 10}}},
                 {"max_pool2d_with_indices",
                  {{"kernel_size", 1}, {"stride", 2}, {"padding", 3}, {"dilation", 4}}},
                 {"avg_pool2d", {{"kernel_size", 1}, {"stride", 2}, {"padding", 3}}},
                 {"index_select", {{"dim", 1}}},
                 {"_flash_attention_forward", {{"is_causal", 8}}},
                 {"_flash_attention_backward", {{"is_causal", 11}}},
                 {"_efficient_attention_forward", {{"custom_mask_type", 9}}},
                 {"_efficient_attention_backward", {{"custom_mask_type", 14}}},
                 {"_cudnn_attention_forward", {{"is_causal", 10}}},
                 {"_cudnn_attention_backward", {{"is_causal", 14}}},
                 {"_scaled_dot_product_cudnn_attention", {{"is_causal", 6}}},
                 {"_scaled_dot_product_cudnn_attention_backward", {{"is_causal", 14}}}};

const struct setting *operator_settings(const char *operator_name) {
  static const struct setting none;
  if (strncmp(operator_name, "aten::", strlen("aten::")) != 0) return &none;
  for (size_t i = 0; i < COUNT_OF(operators); i++)
    if (!strcmp(operator_name + strlen("aten::"), operators[i].name)) return operators[i].settings;
  return &none;
}

void operator_settings_append(char text[MAX_SETTINGS_BYTES], const struct setting *setting,
                              const struct setting_values *values) {
  for (size_t i = 0; i < values->count; i++)
    if (values->of[i] < -LARGEST_VALUE || values->of[i] > LARGEST_VALUE) return;
  char *at = text + strlen(text);
  if (values->count) at = stpcpy(stpcpy(at, " "), setting->name);
  for (size_t i = 0; i < values->count; i++)
    at += snprintf(at, sizeof ",-99999", "%c%d", i ? ',' : '=', (int)values->of[i]);
}
