// Pairs the starts and ends of one process's NVTX ranges.
#ifndef COLLECTOR_SESSION_NVTX_RANGES_H
#define COLLECTOR_SESSION_NVTX_RANGES_H

#include "collector/session/capture_windows.h"

// All zeroes is a valid start.
struct ranges {
  ARRAY(struct open_range) open;
  struct hashmap index;
};

bool ranges_open(struct ranges *ranges, int64_t id, const struct range_record *range);
// An end without a start is ignored, as NVTX asks. So is a range in which nothing was traced.
void ranges_close(struct ranges *ranges, struct recording *recording, const struct windows *windows,
                  const struct range_end_message *end);
// Ends the ranges that are still open, and frees everything.
void ranges_finish(struct ranges *ranges, struct recording *recording, int64_t end_ns);

#endif
