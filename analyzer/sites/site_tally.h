// Adds up the kernels, copies, syncs and allocations of each site, as the events go by.
#ifndef ANALYZER_SITES_SITE_TALLY_H
#define ANALYZER_SITES_SITE_TALLY_H

#include "analyzer/timeline/events.h"
#include "schema/base/hashmap.h"

// The owner sets the first two. The rest starts as zeroes.
struct site_tally {
  const struct timeline *timeline;
  struct site_list *list;
  struct hashmap launches_index; // from a configuration and a site to their place in the list
  size_t *latest_launches;       // for each site, the place that it last used, plus 1
  const struct site_entry *blocking_copy; // the site of the latest call, if that was one
};

// Returns false when memory runs out.
bool site_tally_add(struct site_tally *tally, const struct event *event);
void site_tally_free(struct site_tally *tally);

#endif
