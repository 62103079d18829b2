// Groups the GPU's idle time by the operation that ends it, and by what the host was doing and
// where.
#ifndef ANALYZER_TIMELINE_GAPS_H
#define ANALYZER_TIMELINE_GAPS_H

#include "analyzer/timeline/events.h"

struct gap_tally;

// Returns nullptr when memory runs out.
struct gap_tally *gap_tally_new(const struct catalog *catalog);
void gap_tally_free(struct gap_tally *tally);

// `gap_ns` is the time since the previous operation, by part. No more than `most_ns` of it counts.
void gap_tally_add(struct gap_tally *tally, const struct event *operation,
                   const struct host_line *line, const int64_t gap_ns[PART_COUNT], int64_t most_ns);
// The caller frees the list's items. Returns false when memory runs out.
bool gap_tally_finish(const struct gap_tally *tally, struct gap_list *gaps);

#endif
