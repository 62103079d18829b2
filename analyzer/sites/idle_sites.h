// Puts the GPU's idle time down to where the host was meanwhile.
//
// Inside a CUDA call, that is the call's site. Between calls it is the site of a host sample. Where
// there is no sample, it is that of the next call, which the host was preparing.
#ifndef ANALYZER_SITES_IDLE_SITES_H
#define ANALYZER_SITES_IDLE_SITES_H

#include "analyzer/timeline/events.h"

struct idle_sites;

// The list must have sites. Returns nullptr when memory runs out.
struct idle_sites *idle_sites_new(struct site_list *list);
void idle_sites_free(struct idle_sites *idle);

// Call for each call and host sample, for each operation that ends a gap, and with a pause at the
// end of each segment. `total_ns` is the job's time by part, up to the event's start. What that
// adds counts only if it lies `in_primary`.
void idle_sites_add(struct idle_sites *idle, const struct event *event,
                    const int64_t total_ns[PART_COUNT], bool in_primary);
// Ends the gap since the previous operation. Its time is kept only if it `counts`. Returns the line
// that has most of it, or nullptr.
const struct host_line *idle_sites_end_gap(struct idle_sites *idle, bool counts);

#endif
