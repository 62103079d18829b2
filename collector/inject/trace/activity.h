// Traces kernels, copies, sets and page faults with CUPTI's activity records.
#ifndef COLLECTOR_INJECT_TRACE_ACTIVITY_H
#define COLLECTOR_INJECT_TRACE_ACTIVITY_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"
#include "collector/inject/trace/activity_buffers.h"
#include "schema/base/error.h"

#include <stdatomic.h>

// The owner sets `connection`. The rest starts as zeroes.
struct activity {
  struct connection *connection;
  struct activity_buffers buffers;
  atomic_bool watching_faults, tracing, serial;
  _Atomic uint64_t latest_fault;
};

// Copies and memsets are always traced. With kernels alone, CUPTI is reported to leak memory and to
// lose timestamps in CUDA graphs.
#define ACTIVITY_KINDS                                                                             \
  CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,  \
      CUPTI_ACTIVITY_KIND_MEMSET

// Registers CUPTI's buffer callbacks. These have no user pointer, so the owner supplies two that
// call activity_buffers_lend and activity_take_buffer. Nothing is traced until activity_switch.
bool activity_start(CUpti_BuffersCallbackRequestFunc on_request,
                    CUpti_BuffersCallbackCompleteFunc on_complete, struct error *error);
// Sends the records of a buffer that CUPTI has completed, and frees the buffer.
void activity_take_buffer(struct activity *activity, CUcontext context, uint32_t stream,
                          uint8_t *buffer, size_t size, size_t used);

// Turns tracing on or off. Work that was launched while it was on still gets its record.
bool activity_switch(struct activity *activity, bool on, struct error *error);
// Switches between serial and concurrent kernel tracing. No launch may be under way, and PC
// sampling must be off.
void activity_trace_serially(struct activity *activity, bool wanted);
// Starts tracing page faults. Call when the program first uses managed memory.
void activity_watch_faults(struct activity *activity);
void activity_stop(struct activity *activity);

// Sends the buffers whose work has finished. With `forced`, it sends the unfinished ones too.
void activity_flush(struct activity *activity, bool forced);

#endif
