// The chip table. The limits on blocks are those of the CUDA toolkit's occupancy calculator.
#include "analyzer/chips/chips.h"

// Measured on an H200. The H100 is the same chip with other memory.
static const struct chip_measurements hopper = {
    .traced_call_ns = 3000,
    .traced_gap_ns = 210,
    .traced_node_ns = 330,
    .graph_call_ns = 7000,
    .added_instructions = 8,
    .added_integer_instructions = 4,
    .reachable_memory = 0.88,
    .reachable_pipe = 0.98,
    .reachable_tensor = 0.70,
    .reachable_attention = 0.35,
};

static const struct chip chips[] = {
    {7, 0, 32, {64, 32, 128}, 0, 16},           // V100
    {7, 2, 32, {64, NAN, NAN}, 0, 16},          // Xavier
    {7, 5, 16, {64, 2, 128}, 0, 16},            // Turing
    {8, 0, 32, {64, 32, 256}, 8, 32},           // A100
    {8, 6, 16, {128, 2, 128}, 8, 32},           // other Ampere
    {8, 7, 16, {128, NAN, NAN}, 8, 32},         // Orin
    {8, 8, 16, {128, NAN, NAN}, 8, 32},         // embedded Ampere
    {8, 9, 24, {128, 2, 128}, 8, 32},           // Ada
    {9, 0, 32, {128, 64, 256}, 8, 64, &hopper}, // H100 and H200
    {10, 0, 32, {128, 64, 128}, 16, 64},        // B200
    {10, 1, 24, {128, NAN, NAN}, 16, 64},       // Thor, as CUDA 12 numbers it
    {10, 3, 32, {128, 2, 128}, 16, 64},         // B300
    {10, 7, 16, {128, NAN, NAN}, 16, 64},       // Rubin
    {11, 0, 24, {128, NAN, NAN}, 16, 64},       // Thor
    {12, 0, 24, {128, 2, 128}, 8, 64},          // other Blackwell
    {12, 1, 24, {128, 2, 128}, 8, 64},          // GB10
};

const struct chip *chip_of(const struct device *device) {
  static const struct chip unknown = {UNKNOWN, UNKNOWN, UNKNOWN, {NAN, NAN, NAN}, NAN, 64};
  for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++)
    if (chip->major == device->compute_major && chip->minor == device->compute_minor) return chip;
  return &unknown;
}

const struct chip_measurements *chip_assumptions(const struct device *device) {
  return chip_of(device)->measured ?: &hopper;
}
