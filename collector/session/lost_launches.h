// Matches one process's launches with the records that come of them, so that none is lost unseen.
#ifndef COLLECTOR_SESSION_LOST_LAUNCHES_H
#define COLLECTOR_SESSION_LOST_LAUNCHES_H

#include "schema/base/array.h"

#include <stdint.h>

struct loss {
  int64_t launches; // a graph's counts once
  int64_t first_ns; // when the first of them was made
};

// All zeroes is a valid start.
struct lost_launches {
  ARRAY(struct entry) entries;
  size_t carried; // from the last settling
  int64_t latest, latest_record;
  struct loss loss;
};

// Gives a correlation the high bits that it has lost, going by those of the latest.
int64_t lost_launches_widen(struct lost_launches *lost, int64_t correlation);

// They may come in either order. Without memory, a launch goes unchecked.
void lost_launches_add_launch(struct lost_launches *lost, int64_t correlation, int64_t time_ns);
void lost_launches_add_record(struct lost_launches *lost, int64_t correlation);

// The launches that have no record. It frees the ledger.
struct loss lost_launches_close(struct lost_launches *lost);

#endif
