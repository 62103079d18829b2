// Pairs the starts and ends of one process's NVTX ranges.
#ifndef COLLECTOR_SESSION_NVTX_RANGES_H
#define COLLECTOR_SESSION_NVTX_RANGES_H

#include "collector/session/capture_windows.h"

// All zeroes is a valid start.
struct nvtx_ranges {
  ARRAY(struct open_range) open;
  struct hashmap index;
};

bool nvtx_ranges_open(struct nvtx_ranges *ranges, int64_t id, const struct range_record *range);
// An end without a start is ignored, as NVTX specifies. So is a range in which nothing was traced.
void nvtx_ranges_close(struct nvtx_ranges *ranges, struct session *session,
                       const struct capture_windows *windows, const struct range_end_message *end);
// Ends the ranges that are still open, and frees everything.
void nvtx_ranges_finish(struct nvtx_ranges *ranges, struct session *session, int64_t end_ns);

#endif
