// The limits on blocks are those of the toolkit's occupancy calculator.
#include "analyzer/model/chips.h"

#include <math.h>

static const struct chip chips[] = {
    {7, 0, 32, {64, 32, 128}},    // V100
    {7, 2, 32, {64, NAN, NAN}},   // Xavier
    {7, 5, 16, {64, 2, 128}},     // Turing
    {8, 0, 32, {64, 32, 256}},    // A100
    {8, 6, 16, {128, 2, 128}},    // other Ampere
    {8, 7, 16, {128, NAN, NAN}},  // Orin
    {8, 8, 16, {128, NAN, NAN}},  // embedded Ampere
    {8, 9, 24, {128, 2, 128}},    // Ada
    {9, 0, 32, {128, 64, 256}},   // Hopper
    {10, 0, 32, {128, 64, 128}},  // B200
    {10, 1, 24, {128, NAN, NAN}}, // Thor, as CUDA 12 numbers it
    {10, 3, 32, {128, 2, 128}},   // B300
    {10, 7, 16, {128, NAN, NAN}}, // Rubin
    {11, 0, 24, {128, NAN, NAN}}, // Thor
    {12, 0, 24, {128, 2, 128}},   // other Blackwell
    {12, 1, 24, {128, 2, 128}},   // GB10
};

const struct chip *chip_of(const struct device *device) {
  static const struct chip unknown = {UNKNOWN, UNKNOWN, UNKNOWN, {NAN, NAN, NAN}};
  for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++)
    if (chip->major == device->compute_major && chip->minor == device->compute_minor) return chip;
  return &unknown;
}
