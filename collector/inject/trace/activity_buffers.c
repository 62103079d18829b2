// Sizes each buffer by the rate at which work completes, not the rate at which it is launched.
//
// CUPTI withholds a buffer while any record in it is unfinished. On a busy GPU, records therefore
// arrive only as buffers fill, and a program that is killed loses those in the current buffer.
#include "collector/inject/trace/activity_buffers.h"

#include "collector/protocol/record_clock.h"
#include "schema/base/array.h"

#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { SMALLEST = 1 << 10, LARGEST = 1 << 20 };
// A long launch queue is split into about this many buffers, whatever its completion rate.
enum { PARTS_OF_A_QUEUE = 32 };
// A full queue of graph launches needs 0.2 MB for each node. If the buffers exceed 1/16 of the
// machine's memory, records are being made faster than they can be sent, and no more are lent.
enum { MOST_OF_MEMORY = 16 };
#define HALF_LIFE (50 * MILLISECOND)

// A race between threads here only makes the estimate less exact.
static void decay_recent(struct activity_buffers *buffers) {
  int64_t now_ns = clock_steady_ns(), halvings = (now_ns - buffers->decayed_ns) / HALF_LIFE;
  if (halvings <= 0) return;
  buffers->decayed_ns = now_ns;
  buffers->recent_bytes = buffers->recent_bytes >> MIN(halvings, 32);
}

void activity_buffers_lend(struct activity_buffers *buffers, uint8_t **buffer, size_t *size,
                           size_t *max_records) {
  decay_recent(buffers);
  int64_t recent = buffers->recent_bytes, lent = buffers->lent_bytes,
          wanted = MAX(recent / 2, lent / PARTS_OF_A_QUEUE);
  *size = (size_t)MAX(SMALLEST, MIN(wanted, LARGEST)) / SMALLEST * SMALLEST;
  bool has_room = wanted < LARGEST || lent < get_phys_pages() * getpagesize() / MOST_OF_MEMORY;
  *buffer = has_room ? malloc(*size) : nullptr;
  if (!*buffer) *size = 0;
  buffers->lent_bytes += (int64_t)*size;
  *max_records = 0;
}

void activity_buffers_take_back(struct activity_buffers *buffers, uint8_t *buffer, size_t size,
                                size_t used) {
  free(buffer);
  decay_recent(buffers);
  buffers->recent_bytes += (int64_t)used;
  buffers->lent_bytes -= (int64_t)size;
}

bool activity_buffers_all_returned(struct activity_buffers *buffers) {
  return !buffers->lent_bytes;
}
