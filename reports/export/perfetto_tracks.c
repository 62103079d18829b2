// A slice takes the first lane that has room for it.
#include "reports/export/perfetto_tracks.h"

#include <stdlib.h>
#include <string.h>

// Past this many, a slice gets a new lane, so that the search stays short.
enum { LANES_TRIED = 256 };

// Where among the open slices it goes, or SIZE_MAX. Of those that start together, the longest is
// outermost.
static size_t depth_in(struct lane *lane, struct span slice, bool nest) {
  const struct span *open = lane->open.items;
  while (lane->open.count && open[lane->open.count - 1].end_ns <= slice.start_ns)
    lane->open.count--;
  size_t depth = lane->open.count;
  while (nest && depth && open[depth - 1].start_ns == slice.start_ns &&
         open[depth - 1].end_ns < slice.end_ns)
    depth--;
  return !depth || (nest && open[depth - 1].end_ns >= slice.end_ns) ? depth : SIZE_MAX;
}

struct lane *track_place(struct track *track, struct span slice, bool nest) {
  size_t at = 0, depth = SIZE_MAX;
  while (at < MIN(track->lanes.count, LANES_TRIED) &&
         (depth = depth_in(&track->lanes.items[at], slice, nest)) == SIZE_MAX)
    at++;
  if (depth == SIZE_MAX) {
    at = track->lanes.count, depth = 0;
    if (!ARRAY_PUSH(&track->lanes, (struct lane){0})) return NULL;
  }
  struct lane *lane = &track->lanes.items[at];
  if (!ARRAY_PUSH(&lane->open, slice)) return NULL;
  memmove(lane->open.items + depth + 1, lane->open.items + depth,
          (lane->open.count - 1 - depth) * sizeof slice);
  lane->open.items[depth] = slice;
  return lane;
}

void track_free(struct track *track) {
  for (size_t i = 0; i < track->lanes.count; i++) free(track->lanes.items[i].open.items);
  free(track->lanes.items);
}
