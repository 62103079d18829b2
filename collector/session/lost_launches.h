// Matches one process's launch calls with their activity records, to detect any that are lost.
#ifndef COLLECTOR_SESSION_LOST_LAUNCHES_H
#define COLLECTOR_SESSION_LOST_LAUNCHES_H

#include "schema/base/array.h"

#include <stdint.h>

struct loss {
  int64_t launches; // a graph launch counts as one
  int64_t first_ns; // when the first of them was made
};

// All zeroes is a valid start.
struct lost_launches {
  ARRAY(struct entry) entries;
  size_t carried; // entries left unmatched by the last round
  int64_t latest, latest_record;
  struct loss loss;
};

// Extends a 32-bit correlation id to 64 bits, taking the value nearest to the latest one.
int64_t lost_launches_widen(struct lost_launches *lost, int64_t correlation);

// A launch and its record may come in either order. If memory runs out, launches go unchecked.
void lost_launches_add_launch(struct lost_launches *lost, int64_t correlation, int64_t time_ns);
void lost_launches_add_record(struct lost_launches *lost, int64_t correlation);

// Returns the launches that have no record, and frees the entries.
struct loss lost_launches_close(struct lost_launches *lost);

#endif
