// Deals one track's slices into lanes, since a viewer drops those that overlap without nesting.
#ifndef REPORTS_EXPORT_PERFETTO_TRACKS_H
#define REPORTS_EXPORT_PERFETTO_TRACKS_H

#include "schema/base/array.h"
#include "schema/records.h"

struct lane {
  int64_t id;              // for the caller to set; 0 in a new lane
  ARRAY(struct span) open; // outermost first
};

// All zeroes is a track with no lanes.
struct track {
  ARRAY(struct lane) lanes;
};

// Give slices by rising start. Unless they `nest`, a lane holds one at a time. NULL when memory
// runs out.
struct lane *track_place(struct track *track, struct span slice, bool nest);
void track_free(struct track *track);

#endif
