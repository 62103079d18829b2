// Implements NVTX's range functions, and sends the start and the end of each range to gpucollect.
#ifndef COLLECTOR_INJECT_TRACE_NVTX_H
#define COLLECTOR_INJECT_TRACE_NVTX_H

#include "collector/inject/connection.h"
#include "collector/inject/sites/xla_ranges.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

enum { MAX_NVTX_DOMAINS = 64 };

// The owner sets the two pointers. The rest starts as zeroes.
struct nvtx {
  struct connection *connection;
  struct xla_ranges *xla; // nullptr unless sites are recorded
  // A domain's handle points at its name here. Slot 0 is the default domain, which has no name.
  _Atomic(const char *) domains[MAX_NVTX_DOMAINS];
  _Atomic int64_t started_ranges;
};

// Puts our handlers in one library's NVTX function tables. `nvtx` must be the same in every call,
// and must last as long as the process.
void nvtx_install(struct nvtx *nvtx, const NvtxExportTableCallbacks *exports);

#endif
