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
struct ledger {
  ARRAY(struct entry) entries;
  size_t carried; // from the last settling
  int64_t latest, latest_record;
  struct loss written_off;
};

// Gives a correlation the high bits that it has lost, going by those of the latest.
int64_t ledger_widen(struct ledger *ledger, int64_t correlation);

// They may come in either order. Without memory, a launch goes unchecked.
void ledger_launch(struct ledger *ledger, int64_t correlation, int64_t time_ns);
void ledger_record(struct ledger *ledger, int64_t correlation);

// The launches that have no record. It frees the ledger.
struct loss ledger_close(struct ledger *ledger);

#endif
