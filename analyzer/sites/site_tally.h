// Adds up the kernels, copies, syncs and allocations of each site, as the events go by.
#ifndef ANALYZER_SITES_SITE_TALLY_H
#define ANALYZER_SITES_SITE_TALLY_H

#include "analyzer/timeline/events.h"
#include "schema/base/hashmap.h"

// The owner sets the first two. The rest starts as zeroes.
struct site_tally {
  const struct timeline *timeline;
  struct site_list *list;
  struct hashmap launches_index; // from a configuration, a site and a phase to their launches
  int64_t *latest_launches;      // for no site and each site, the index that it last used, plus 1
  struct chain_link {
    bool is_fusable;
    int64_t at, stream, backward, duration_ns;
  } chain;                                // the latest kernel
  const struct site_entry *blocking_copy; // the site of the latest call, if that was one
};

// Returns false when memory runs out.
bool site_tally_add(struct site_tally *tally, const struct event *event);
void site_tally_free(struct site_tally *tally);

#endif
