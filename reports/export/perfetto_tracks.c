// Puts each slice in the first lane of its track where it fits.
#include "reports/export/perfetto_tracks.h"

#include <stdlib.h>
#include <string.h>

// A slice that fits in none of this many lanes gets a new one, which bounds the cost of the search.
enum { LANES_TRIED = 256 };

// Drops the lane's slices that have ended, and returns the depth at which the new one fits among
// the rest, or SIZE_MAX if it does not. Of slices that start together, the longest is outermost.
static size_t depth_in(struct perfetto_lane *lane, struct span slice, bool nest) {
  const struct span *open = lane->open.items;
  while (lane->open.count && open[lane->open.count - 1].end_ns <= slice.start_ns)
    lane->open.count--;
  size_t depth = lane->open.count;
  while (nest && depth && open[depth - 1].start_ns == slice.start_ns &&
         open[depth - 1].end_ns < slice.end_ns)
    depth--;
  return !depth || (nest && open[depth - 1].end_ns >= slice.end_ns) ? depth : SIZE_MAX;
}

struct perfetto_lane *perfetto_track_place(struct perfetto_track *track, struct span slice,
                                           bool nest) {
  size_t at = 0, depth = SIZE_MAX;
  while (at < MIN(track->lanes.count, LANES_TRIED) &&
         (depth = depth_in(&track->lanes.items[at], slice, nest)) == SIZE_MAX)
    at++;
  if (depth == SIZE_MAX) {
    at = track->lanes.count, depth = 0;
    if (!ARRAY_PUSH(&track->lanes, (struct perfetto_lane){})) return nullptr;
  }
  struct perfetto_lane *lane = &track->lanes.items[at];
  if (!ARRAY_PUSH(&lane->open, slice)) return nullptr;
  memmove(lane->open.items + depth + 1, lane->open.items + depth,
          (lane->open.count - 1 - depth) * sizeof slice);
  lane->open.items[depth] = slice;
  return lane;
}

void perfetto_track_free(struct perfetto_track *track) {
  for (size_t i = 0; i < track->lanes.count; i++) free(track->lanes.items[i].open.items);
  free(track->lanes.items);
}
