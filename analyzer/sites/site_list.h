// Groups a trace's sites by line and by operator, and adds up and ranks what was measured at them.
#ifndef ANALYZER_SITES_SITE_LIST_H
#define ANALYZER_SITES_SITE_LIST_H

#include "analyzer/model/catalog.h"
#include "analyzer/model/sites.h"

// These return false when memory runs out. The list needs site_list_free even then.
bool site_list_build(const struct tables *tables, struct site_list *list);
// Call once each site has its costs and the list has its launches. `kernel_ns` is all kernel time.
bool site_list_conclude(struct site_list *list, const struct catalog *catalog, int64_t kernel_ns);
void site_list_free(struct site_list *list);

#endif
