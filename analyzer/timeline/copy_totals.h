// Adds up the copies of each device, direction and kind of memory.
#ifndef ANALYZER_TIMELINE_COPY_TOTALS_H
#define ANALYZER_TIMELINE_COPY_TOTALS_H

#include "analyzer/timeline/events.h"
#include "schema/base/hashmap.h"

// All zeroes is a valid start.
struct copy_tally {
  struct copy_list list;
  struct hashmap index_of_kind;
};

// Returns false when memory runs out.
bool copy_tally_add(struct copy_tally *tally, const struct event *copy);
// Frees the tally, and returns a list whose items the caller frees.
struct copy_list copy_tally_finish(struct copy_tally *tally);

#endif
