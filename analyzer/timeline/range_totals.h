// Adds up, for each name of an NVTX range, how long it was open and the work launched in it.
#ifndef ANALYZER_TIMELINE_RANGE_TOTALS_H
#define ANALYZER_TIMELINE_RANGE_TOTALS_H

#include "analyzer/timeline/events.h"

// All zeroes is a valid start.
struct range_tally {
  ARRAY(struct name_tally {
    struct range_total total;
    int64_t open_count;
  })
  names;
  ARRAY(struct path_tally {
    struct nvtx_path path;
    struct range_total work;
  })
  paths;
};

// `elapsed_ns` is the job's time so far, by part. Returns false when memory runs out.
bool range_tally_add(struct range_tally *tally, const struct event *event,
                     const int64_t elapsed_ns[PART_COUNT]);
// Returns false when memory runs out.
bool range_tally_finish(struct range_tally *tally, struct range_list *ranges);
void range_tally_free(struct range_tally *tally);

#endif
