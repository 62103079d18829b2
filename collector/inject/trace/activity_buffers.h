// Allocates the buffers that CUPTI writes its activity records into.
#ifndef COLLECTOR_INJECT_TRACE_ACTIVITY_BUFFERS_H
#define COLLECTOR_INJECT_TRACE_ACTIVITY_BUFFERS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

// All zeroes is a valid start.
struct activity_buffers {
  _Atomic int64_t lent_bytes;   // in the buffers that CUPTI has now
  _Atomic int64_t recent_bytes; // in the records that came back lately; it decays with time
  _Atomic int64_t decayed_ns;
};

// Answers CUPTI's request for a buffer. If it gives none, CUPTI drops records and counts them.
void activity_buffers_lend(struct activity_buffers *buffers, uint8_t **buffer, size_t *size,
                           size_t *max_records);
void activity_buffers_take_back(struct activity_buffers *buffers, uint8_t *buffer, size_t size,
                                size_t used);
bool activity_buffers_all_returned(struct activity_buffers *buffers);

#endif
