// Keeps the open ranges in a dense array, with a hash map from their ids.
#include "collector/session/nvtx_ranges.h"

#include <stdlib.h>

enum { MAX_OPEN_RANGES = 1 << 20 };

struct open_range {
  int64_t id;
  struct range_record record;
};

bool nvtx_ranges_open(struct nvtx_ranges *ranges, int64_t id, const struct range_record *range) {
  int64_t at = hashmap_find(&ranges->index, &id, sizeof id);
  if (at == UNKNOWN) {
    at = (int64_t)ranges->open.count;
    if (at == MAX_OPEN_RANGES || !ARRAY_RESERVE(&ranges->open, ranges->open.count + 1) ||
        !hashmap_add(&ranges->index, &id, sizeof id, at))
      return false;
    ranges->open.count++;
  }
  ranges->open.items[at] = (struct open_range){id, *range};
  return true;
}

static void store(struct session *session, struct range_record *range, int64_t end_ns) {
  range->end_ns = end_ns;
  session->unusable += !session_add(session, RECORD_RANGE, range);
}

void nvtx_ranges_close(struct nvtx_ranges *ranges, struct session *session,
                       const struct capture_windows *windows, const struct range_end_message *end) {
  int64_t at = hashmap_find(&ranges->index, &end->id, sizeof end->id);
  if (at == UNKNOWN) return;
  struct range_record *range = &ranges->open.items[at].record;
  if (capture_windows_traced_since(windows, session, range->start_ns))
    store(session, range, end->time_ns);
  hashmap_remove(&ranges->index, &end->id, sizeof end->id);
  struct open_range last = ranges->open.items[--ranges->open.count];
  if (last.id == end->id) return;
  ranges->open.items[at] = last;
  hashmap_remove(&ranges->index, &last.id, sizeof last.id);
  // If this fails, the moved range stays open until the process ends.
  hashmap_add(&ranges->index, &last.id, sizeof last.id, at);
}

void nvtx_ranges_finish(struct nvtx_ranges *ranges, struct session *session, int64_t end_ns) {
  for (size_t i = 0; i < ranges->open.count; i++)
    store(session, &ranges->open.items[i].record, end_ns);
  free(ranges->open.items);
  hashmap_clear(&ranges->index);
}
