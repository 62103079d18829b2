// A site mostly launches the same configuration as last time, which then needs no search.
#include "analyzer/sites/site_tally.h"

#include "schema/frames.h"

#include <stdlib.h>

// Returns the index of the launches in the list, or UNKNOWN when memory runs out.
static int64_t find_launches(struct site_tally *tally, struct site_launches wanted) {
  struct site_list *list = tally->list;
  if (!tally->latest_launches &&
      !(tally->latest_launches = calloc(list->sites.count + 1, sizeof(int64_t))))
    return UNKNOWN;
  int64_t *latest = &tally->latest_launches[wanted.site + 1];
  if (*latest && list->launches.items[*latest - 1].config_id == wanted.config_id &&
      list->launches.items[*latest - 1].place == wanted.place)
    return *latest - 1;
  const int64_t key[] = {wanted.config_id, wanted.site, wanted.place};
  int64_t at = hashmap_find(&tally->launches_index, key, sizeof key);
  if (at == UNKNOWN &&
      !(ARRAY_PUSH(&list->launches, wanted) && hashmap_add(&tally->launches_index, key, sizeof key,
                                                           at = (int64_t)list->launches.count - 1)))
    return UNKNOWN;
  *latest = at + 1;
  return at;
}

// A chain ends where the program goes back to a launch that it first made earlier, as a loop does,
// and at a change of pass or of stream.
static void extend_chain(struct site_tally *tally, const struct event *kernel, int64_t at,
                         const struct site_entry *site) {
  struct chain_link link = {
      tally->timeline->catalog->configs.items[kernel->kernel->config].function->is_fusable &&
          !(site->within & WITHIN_OPTIMIZER),
      at, kernel->stream, site->row->backward, working_ns(kernel)};
  const struct chain_link *before = &tally->chain;
  if (link.is_fusable && before->is_fusable && before->at < at && before->stream == link.stream &&
      before->backward == link.backward)
    tally->list->launches.items[at].chained_ns += MIN(before->duration_ns, link.duration_ns);
  tally->chain = link;
}

static bool add_kernel(struct site_tally *tally, const struct event *kernel, bool in_primary) {
  int64_t place = kernel->segment->steps ? kernel->segment->place : 0,
          at = find_launches(tally,
                             (struct site_launches){kernel->kernel->config, kernel->site, place}),
          duration_ns = working_ns(kernel);
  if (at == UNKNOWN) return false;
  struct site_launches *launches = &tally->list->launches.items[at];
  launches->whole_run_ns += duration_ns;
  if (in_primary) launches->launches++, launches->kernel_ns += duration_ns;
  if (kernel->site == UNKNOWN || !in_primary) tally->chain.is_fusable = false;
  if (kernel->site == UNKNOWN) return true;
  struct site_entry *site = &tally->list->sites.items[kernel->site];
  struct site_costs *costs = &site->costs;
  costs->whole_run_ns += duration_ns;
  if (!in_primary) return true;
  costs->launches++, costs->kernel_ns += duration_ns;
  if (site->row->backward) costs->backward_ns += duration_ns;
  if (kernel->part == PART_COMMUNICATION) costs->communication_ns += duration_ns;
  extend_chain(tally, kernel, at, site);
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
  if (event->kind > EVENT_CALL || !tally->list->sites.count || !event->inside) return true;
  bool in_primary = is_primary(tally->timeline->plan, event->segment);
  if (event->kind == EVENT_KERNEL) return add_kernel(tally, event, in_primary);
  if (event->site == UNKNOWN) return true;
  struct site_entry *site = &tally->list->sites.items[event->site];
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
