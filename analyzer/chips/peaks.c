// The tensor cores' rate differs between products of one chip, so it has to come from their names.
#include "analyzer/chips/peaks.h"

#include "analyzer/chips/chips.h"

#include <string.h>

// These are NVIDIA's published figures. The tensor cores' are for dense operands, with sums in
// FP32. The first row that matches decides. A part of a GPU has fewer SMs, and so matches none.
static const struct product {
  const char *name; // a part of it
  int64_t sm_count;
  double least_gb; // of memory
  double clock_ghz, dram_gb_per_s;
  double fp16_tflops, tf32_tflops, fp64_tflops, fp8_tflops, int8_tops;
} products[] = {
    {"V100S", 80, 0, 1.597, 1134, 130},
    {"V100-PCIE", 80, 0, 1.38, 900, 112},
    {"V100", 80, 0, 1.53, 900, 125},
    {"T4", 40, 0, 1.59, 320, 65, 0, 0, 0, 130},
    {"A100 80GB PCIe", 108, 0, 1.41, 1935, 312, 156, 19.5, 0, 624},
    {"A100", 108, 60, 1.41, 2039, 312, 156, 19.5, 0, 624},
    {"A100", 108, 30, 1.41, 1555, 312, 156, 19.5, 0, 624},
    {"A30", 56, 0, 1.44, 933, 165, 82, 10.3, 0, 330},
    {"A10G", 80, 0, 1.71, 600, 70, 35, 0, 0, 140},
    {"A10", 72, 0, 1.695, 600, 125, 62.5, 0, 0, 250},
    {"A40", 84, 0, 1.74, 696, 149.7, 74.8, 0, 0, 299.3},
    {"RTX A6000", 84, 0, 1.8, 768, 154.8, 77.4, 0, 0, 309.7},
    {"RTX 3090", 82, 0, 1.695, 936, 71, 35.6, 0, 0, 284},
    {"L4", 58, 0, 2.04, 300, 121, 60, 0, 242, 242},
    {"L40S", 142, 0, 2.52, 864, 362, 183, 0, 733, 733},
    {"RTX 4090", 128, 0, 2.52, 1008, 165.2, 82.6, 0, 330.3, 660.6},
    {"H100 PCIe", 114, 0, 1.755, 2039, 756, 378, 51, 1513, 1513},
    {"H100 NVL", 132, 0, 1.785, 3938, 835, 417, 60, 1671, 1671},
    {"H100 80GB HBM3", 132, 0, 1.98, 3352, 989, 495, 67, 1979, 1979},
    {"H800", 132, 0, 1.98, 3352, 989, 495, 0, 1979, 1979},
    {"H200 NVL", 132, 0, 1.785, 4814, 835, 417, 60, 1671, 1671},
    {"H200", 132, 120, 1.98, 4814, 989, 495, 67, 1979, 1979},
    {"GH200", 132, 90, 1.98, 4023, 989, 495, 67, 1979, 1979},
    {"GB200", 152, 0, 2.062, 8000, 2500, 1250, 40, 5000, 5000},
    {"B200", 148, 0, 1.965, 7700, 2250, 1100, 37, 4500, 4500},
    {"RTX 5090", 170, 0, 2.407, 1792, 209.5, 104.8, 0, 419, 838},
};

static struct product product_of(const struct device *device) {
  for (const struct product *product = products; product < products + COUNT_OF(products); product++)
    if (device->name && strstr(device->name, product->name) &&
        device->sm_count == product->sm_count &&
        (product->least_gb == 0 || (double)device->memory_bytes >= product->least_gb * 1e9))
      return *product;
  return (struct product){.clock_ghz = NAN, .dram_gb_per_s = NAN};
}

double peaks_of_pipe(const struct device *device, enum precision precision, double clock_ghz) {
  double sms = device->sm_count > 0 ? (double)device->sm_count : NAN;
  return 2 * chip_of(device)->lanes[precision] * sms * clock_ghz;
}

static double in_gflops(double tflops) { return tflops > 0 ? tflops * 1e3 : NAN; }

struct gpu peaks_of(const struct device *device) {
  struct product product = product_of(device);
  double dram = peak_dram_gb_per_s(device->memory_clock_khz, device->memory_bus_bits),
         clock_ghz =
             device->sm_clock_khz > 0 ? (double)device->sm_clock_khz / 1e6 : product.clock_ghz;
  struct gpu gpu = {device,
                    isnan(dram) ? product.dram_gb_per_s : dram,
                    {[PRECISION_TENSOR_FP16] = in_gflops(product.fp16_tflops),
                     [PRECISION_TENSOR_TF32] = in_gflops(product.tf32_tflops),
                     [PRECISION_TENSOR_FP64] = in_gflops(product.fp64_tflops),
                     [PRECISION_TENSOR_FP8] = in_gflops(product.fp8_tflops),
                     [PRECISION_TENSOR_INT8] = in_gflops(product.int8_tops)}};
  for (enum precision precision = 0; precision < PRECISION_FIRST_TENSOR; precision++)
    gpu.peak_gflops[precision] = peaks_of_pipe(device, precision, clock_ghz);
  return gpu;
}
