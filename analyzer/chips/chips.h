// What is known about each compute capability, beyond what the driver reports.
#ifndef ANALYZER_CHIPS_CHIPS_H
#define ANALYZER_CHIPS_CHIPS_H

#include "analyzer/model/counters.h"

// Figures that no data sheet gives. They were measured on one chip, and are valid only for it.
struct chip_measurements {
  // The time that tracing adds to a launch call on the host, to the gap before a kernel on the GPU,
  // and to the gap before a CUDA graph's node. tests/workloads/launches.cu measures these.
  double traced_call_ns, traced_gap_ns, traced_node_ns;
  // The longest that an untraced graph launch takes on the host, however many nodes it has.
  double graph_call_ns;
  // The instructions that CUPTI adds to each warp to time a kernel: all, and the integer ones.
  double added_instructions, added_integer_instructions;
  // The shares of peak that a well-tuned kernel reaches, for memory and for an arithmetic pipe.
  double reachable_memory, reachable_pipe;
  // The same for a large matrix product and for fused attention, of the tensor cores' published
  // peak.
  double reachable_tensor, reachable_attention;
};

struct chip {
  int major, minor;
  int64_t blocks_per_sm; // for imported traces, which may lack it
  // Results per SM and cycle, in FP32, FP64 and FP16. NaN where it is not known.
  double lanes[PRECISION_FIRST_TENSOR];
  double max_tf32_gain;     // the most that TF32 speeds up FP32; 0 for a chip without TF32
  double max_pcie_gb_per_s; // in one direction
  const struct chip_measurements *measured; // nullptr if nothing was measured on this chip
};

// Never returns nullptr. A compute capability that is not listed gets a row of unknown figures,
// with the highest PCIe rate in the table.
const struct chip *chip_of(const struct device *device);

// Returns the chip's own measurements, or else Hopper's. Predictions need some value to work with,
// but a report may state these figures only for a chip whose `measured` is set.
const struct chip_measurements *chip_assumptions(const struct device *device);

#endif
