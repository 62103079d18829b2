// Spreads a track's slices over lanes, because a viewer drops slices that overlap without nesting.
#ifndef REPORTS_EXPORT_PERFETTO_TRACKS_H
#define REPORTS_EXPORT_PERFETTO_TRACKS_H

#include "schema/base/array.h"
#include "schema/records.h"

struct perfetto_lane {
  int64_t id;              // for the caller to set; 0 in a new lane
  ARRAY(struct span) open; // the slices that have not ended, outermost first
};

// All zeroes is a track with no lanes.
struct perfetto_track {
  ARRAY(struct perfetto_lane) lanes;
};

// Returns the slice's lane, which is valid until the next call, or nullptr when memory runs out.
// Slices must come in order of their start. Unless they may `nest`, a lane holds one at a time.
struct perfetto_lane *perfetto_track_place(struct perfetto_track *track, struct span slice,
                                           bool nest);
void perfetto_track_free(struct perfetto_track *track);

#endif
