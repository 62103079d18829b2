// Turns the records of one of CUPTI's buffers into messages.
#ifndef COLLECTOR_INJECT_TRACE_ACTIVITY_ENCODE_H
#define COLLECTOR_INJECT_TRACE_ACTIVITY_ENCODE_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"

// The caller sets the first three members. The rest starts as zeroes.
struct activity_encode_batch {
  struct connection *connection;
  _Atomic uint64_t *latest_fault; // the start of the latest page fault, kept between batches
  int64_t offset_ns;              // from loader_time_offset_ns
  struct framing_buffer messages;
  int64_t records, launch_configs;
  bool broken; // memory ran out, so the whole batch is dropped
  struct known_config {
    const CUpti_ActivityKernel9 *kernel;
    int64_t id;
  } known[512]; // a direct-mapped cache; an evicted config is sent again
};

// The record must stay as it is until the batch is finished.
void activity_encode_add(struct activity_encode_batch *batch, const void *record);
// Queues the batch's messages on the connection, and frees them.
void activity_encode_finish(struct activity_encode_batch *batch);

#endif
