// Turns the records of one of CUPTI's buffers into messages.
#ifndef COLLECTOR_INJECT_TRACE_ACTIVITY_ENCODE_H
#define COLLECTOR_INJECT_TRACE_ACTIVITY_ENCODE_H

#include "collector/cuda/loader.h"
#include "collector/protocol/framing.h"

// All zeroes, but for the offset, is a valid start.
struct batch {
  int64_t offset_ns; // from nvidia_time_offset_ns
  struct wire messages;
  int64_t records, shapes;
  bool broken; // memory ran out
  struct known_shape {
    const CUpti_ActivityKernel9 *kernel;
    int64_t id;
  } known[512]; // by a hash; one that is pushed out is merely sent again
};

// The record must stay as it is until the batch is finished.
void batch_add(struct batch *batch, const void *record);
// Hands it to the link, and frees it.
void batch_finish(struct batch *batch);

#endif
