// A site mostly launches the same configuration as last time, which then needs no search.
#include "analyzer/sites/site_tally.h"

#include <stdlib.h>

static struct site_launches *launches_of(struct site_tally *tally, int64_t config_id,
                                         int64_t site) {
  struct site_list *list = tally->list;
  if (!tally->latest_launches &&
      !(tally->latest_launches = calloc(list->sites.count, sizeof(size_t))))
    return nullptr;
  size_t *latest = &tally->latest_launches[site];
  if (*latest && list->launches.items[*latest - 1].config_id == config_id)
    return &list->launches.items[*latest - 1];
  const int64_t key[] = {config_id, site};
  int64_t at = hashmap_find(&tally->launches_index, key, sizeof key);
  if (at == UNKNOWN && !(ARRAY_PUSH(&list->launches, (struct site_launches){config_id, site}) &&
                         hashmap_add(&tally->launches_index, key, sizeof key,
                                     at = (int64_t)list->launches.count - 1)))
    return nullptr;
  *latest = (size_t)at + 1;
  return &list->launches.items[at];
}

static bool add_kernel(struct site_tally *tally, struct site_entry *site,
                       const struct event *kernel, bool in_primary) {
  struct site_launches *launches = launches_of(tally, kernel->kernel->config, kernel->site);
  if (!launches) return false;
  struct site_costs *costs = &site->costs;
  int64_t duration_ns = working_ns(kernel);
  costs->whole_run_ns += duration_ns, launches->whole_run_ns += duration_ns;
  if (!in_primary) return true;
  costs->launches++, launches->launches++;
  costs->kernel_ns += duration_ns, launches->kernel_ns += duration_ns;
  if (site->row->backward) costs->backward_ns += duration_ns;
  if (kernel->part == PART_COMMUNICATION) costs->communication_ns += duration_ns;
  return true;
}

static void add_time(int64_t *sum_ns, const struct event *event) {
  *sum_ns = MIN(*sum_ns + event->end_ns - event->start_ns, TRACE_MAX_NS);
}

// Reading a value back is a blocking copy and then a sync, which count as one.
static void add_call(struct site_tally *tally, struct site_entry *site, const struct event *call) {
  struct site_costs *costs = &site->costs;
  if (call->part == PART_IDLE_SYNC) {
    costs->syncs += call->call->role == CALL_COPY || tally->blocking_copy != site;
    add_time(&costs->sync_ns, call);
  } else if (call->part == PART_IDLE_ALLOCATE) {
    costs->allocations++;
    add_time(&costs->allocate_ns, call);
  }
  tally->blocking_copy =
      call->part == PART_IDLE_SYNC && call->call->role == CALL_COPY ? site : nullptr;
}

bool site_tally_add(struct site_tally *tally, const struct event *event) {
  if (event->kind > EVENT_CALL || event->site == UNKNOWN || !event->inside) return true;
  struct site_entry *site = &tally->list->sites.items[event->site];
  bool in_primary = is_primary(tally->timeline->plan, event->segment);
  if (event->kind == EVENT_KERNEL) return add_kernel(tally, site, event, in_primary);
  if (in_primary && event->kind == EVENT_CALL) add_call(tally, site, event);
  if (in_primary && event->kind == EVENT_COPY) {
    add_time(&site->costs.copy_ns, event);
    if (is_pageable(event->copy)) add_time(&site->costs.pageable_ns, event);
  }
  return true;
}

void site_tally_free(struct site_tally *tally) {
  hashmap_clear(&tally->launches_index);
  free(tally->latest_launches);
}
