// Traces kernels, copies, sets and page faults with CUPTI's activity records.
#ifndef COLLECTOR_INJECT_TRACE_ACTIVITY_H
#define COLLECTOR_INJECT_TRACE_ACTIVITY_H

#include "schema/base/error.h"

// Copies and sets are always traced: with kernels alone, graphs are reported to leak and lose
// times.
#define ACTIVITY_KINDS                                                                             \
  CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,  \
      CUPTI_ACTIVITY_KIND_MEMSET

// Nothing is traced until it is switched on.
bool activity_start(struct error *error);
// Work that was launched while it was on still gets its record.
bool activity_switch(bool on, struct error *error);
// From now on kernels are traced one at a time, or concurrently again. No launch may be under way,
// and PC sampling must be off.
void activity_trace_serially(bool wanted);
// The program has begun to use managed memory.
void activity_watch_faults(void);
void activity_stop(void);

// Passes on the buffers whose work has finished; with `forced`, all of them.
void activity_flush(bool forced);

#endif
