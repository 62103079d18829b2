// The GPUs, functions and launch configurations of a trace, as known from its tables alone.
#ifndef ANALYZER_MODEL_CATALOG_H
#define ANALYZER_MODEL_CATALOG_H

#include "analyzer/model/counters.h"

#include <stdlib.h>

// This limit lets a set of devices be a 64-bit mask.
enum { MAX_TRACE_DEVICES = 64 };

struct gpu {
  const struct device *device;
  double peak_dram_gb_per_s, peak_gflops[PRECISION_COUNT];
};

// A kind of work in a model.
enum family {
  FAMILY_OTHER,
  FAMILY_PRODUCTS,
  FAMILY_CONVOLUTIONS,
  FAMILY_ATTENTION,
  FAMILY_NORMALISATION,
  FAMILY_SOFTMAX,
  FAMILY_ELEMENTWISE,
  FAMILY_REDUCTIONS,
  FAMILY_LAYOUT,
  FAMILY_OPTIMIZER,
  FAMILY_COMMUNICATION,
  FAMILY_COUNT
};

static inline bool is_multiplying(enum family family) {
  return family >= FAMILY_PRODUCTS && family <= FAMILY_ATTENTION;
}

// One kernel function on one device.
struct function {
  int64_t device;
  int64_t symbol;      // the id of its name's string, which is the same on every device
  char *name;          // demangled
  char *short_name;    // no other symbol has the same one
  char *stem;          // the short name without the parts that a rebuild is likely to change
  const char *library; // the vendor library that it belongs to, or nullptr
  const char *task;    // what a library's kernels of this kind do, in words; or nullptr
  // Whether it is from NCCL or a similar library, and whether PC sampling found its source lines.
  bool communicates, has_line_information;
  // What its name suggests that it does in a model.
  bool optimizes, is_backward, attends;
  enum family family;
  // What the name of a library's kernel says of it.
  bool multiplies;         // it is a matrix product or a convolution
  bool lacks_tensor_cores; // it multiplies without them
  bool is_unaligned;       // it is the variant for rows that do not start at multiples of 16 bytes
  bool converts_layout;    // between NCHW and NHWC
  bool is_fusable;         // a framework's compiler could join it with its neighbours
  int number_bytes;        // the width of its numbers, or 0 if that is not known
  struct stall_mix stalls; // from PC sampling
  ARRAY(struct hot_line) lines; // the source lines with the most stalls, largest first
  int64_t config_count;
};

struct catalog_config {
  const struct config *config;
  const struct function *function;
  struct replay_result *replay; // nullptr unless one of its launches was replayed
};

struct catalog {
  const struct tables *tables;
  ARRAY(struct gpu) gpus;               // by device id
  ARRAY(struct function) functions;     // in the order of their first configurations
  ARRAY(struct catalog_config) configs; // by configuration id
  int64_t replay_count;
};

// Returns, for the caller to free, whether each process uses a device. nullptr when memory runs
// out.
static inline bool *catalog_processes_of(const struct catalog *catalog, int64_t device) {
  const struct tables *tables = catalog->tables;
  bool *uses_device = calloc(tables->of[TABLE_PROCESSES].count + 1, sizeof *uses_device);
  for (size_t id = 0; uses_device && id < tables->of[TABLE_STREAMS].count; id++) {
    const struct stream *stream = tables_row(tables, TABLE_STREAMS, (int64_t)id);
    uses_device[stream->process] |= stream->device == device;
  }
  return uses_device;
}

// Returns the shared memory of one block, or UNKNOWN. A profiler that records no register count
// records no shared memory either, so 0 bytes from such a profiler means unknown.
static inline int64_t config_shared_bytes(const struct config *config) {
  int64_t bytes = config->static_shared_bytes + config->dynamic_shared_bytes;
  return bytes || config->registers != UNKNOWN ? bytes : UNKNOWN;
}

static inline int64_t config_threads(const struct config *config) {
  return config->block_x * config->block_y * config->block_z;
}

// Returns the number of warps in one block. The device's warp size must be known.
static inline int64_t config_warps(const struct config *config, const struct device *device) {
  return howmany(config_threads(config), device->warp_size);
}

#endif
