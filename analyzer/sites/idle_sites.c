// The breakdown says how much idle time each cause has. This only shares out what each event adds.
#include "analyzer/sites/idle_sites.h"

#include <stdlib.h>

struct site_state {
  int64_t gap_ns[PART_COUNT]; // its part of the current gap
  bool is_in_gap;
  int64_t sampled_after; // the site of the latest sample that followed a call from here
};

struct idle_sites {
  struct site_list *list;
  int64_t now_ns, total_ns[PART_COUNT];
  int64_t site_of_part[PART_COUNT]; // that of the latest call of each kind
  int64_t call_site, launch_end_ns; // of the latest call, and of the latest launch
  int64_t sample_site, sample_end_ns;
  int64_t unplaced_ns; // the host's own work since the latest call, while no sample has come
  int64_t *gap_sites;  // those that have a part of the current gap
  size_t gap_site_count;
  struct site_state sites[];
};

struct idle_sites *idle_sites_new(struct site_list *list) {
  struct idle_sites *idle = calloc(1, sizeof *idle + list->sites.count * sizeof *idle->sites);
  if (!idle || !(idle->gap_sites = calloc(list->sites.count, sizeof(int64_t))))
    return free(idle), nullptr;
  idle->list = list;
  idle->call_site = idle->sample_site = UNKNOWN;
  for (enum part part = 0; part < PART_COUNT; part++) idle->site_of_part[part] = UNKNOWN;
  for (size_t id = 0; id < list->sites.count; id++) idle->sites[id].sampled_after = UNKNOWN;
  return idle;
}

void idle_sites_free(struct idle_sites *idle) {
  if (idle) free(idle->gap_sites);
  free(idle);
}

static void charge(struct idle_sites *idle, int64_t site, enum part part, int64_t time_ns) {
  if (site == UNKNOWN || !time_ns) return;
  struct site_state *state = &idle->sites[site];
  if (!state->is_in_gap) idle->gap_sites[idle->gap_site_count++] = site;
  state->is_in_gap = true;
  state->gap_ns[part] += time_ns;
}

// Dispatch is the time in a launch call, and the time in which the host prepares the next call.
static void charge_dispatch(struct idle_sites *idle, const struct event *event, int64_t time_ns) {
  int64_t latest = idle->site_of_part[PART_IDLE_LAUNCH],
          next = event->site == UNKNOWN ? latest : event->site;
  int64_t in_call_ns =
      event->kind == EVENT_CALL || idle->launch_end_ns - idle->now_ns > DISPATCH_NS
          ? MIN(time_ns, overlap_ns(idle->now_ns, event->start_ns, 0, idle->launch_end_ns))
          : 0;
  charge(idle, latest, PART_IDLE_LAUNCH, in_call_ns);
  charge(idle, next, PART_IDLE_LAUNCH, time_ns - in_call_ns);
}

// A stretch that is too short to be sampled every time gets the sample of an earlier one like it.
static void place_work(struct idle_sites *idle, const struct event *event) {
  int64_t sampled =
      idle->call_site == UNKNOWN ? UNKNOWN : idle->sites[idle->call_site].sampled_after;
  int64_t site = idle->sample_site != UNKNOWN                             ? idle->sample_site
                 : event->kind != EVENT_HOST_SAMPLE && sampled != UNKNOWN ? sampled
                                                                          : event->site;
  if (site == UNKNOWN) return;
  charge(idle, site, PART_IDLE_HOST, idle->unplaced_ns);
  idle->unplaced_ns = 0;
}

void idle_sites_add(struct idle_sites *idle, const struct event *event,
                    const int64_t total_ns[PART_COUNT], bool in_primary) {
  for (enum part part = PART_FIRST_IDLE; part < PART_COUNT; part++) {
    if (total_ns[part] == idle->total_ns[part]) continue;
    // A short gap may be put down to another cause afterwards, which makes this negative.
    int64_t time_ns = in_primary ? total_ns[part] - idle->total_ns[part] : 0;
    idle->total_ns[part] = total_ns[part];
    if (part == PART_IDLE_HOST)
      idle->unplaced_ns += time_ns;
    else if (part == PART_IDLE_LAUNCH)
      charge_dispatch(idle, event, time_ns);
    else
      charge(idle, idle->site_of_part[part], part, time_ns);
  }
  if (idle->unplaced_ns) place_work(idle, event);
  idle->now_ns = event->start_ns;
  if (event->kind == EVENT_HOST_SAMPLE) {
    idle->sample_site = event->site, idle->sample_end_ns = event->end_ns;
    if (idle->call_site != UNKNOWN) idle->sites[idle->call_site].sampled_after = event->site;
  } else if (event->kind == EVENT_CALL && event->part != PART_IDLE_HOST) {
    idle->site_of_part[event->part] = idle->call_site = event->site;
    if (event->part == PART_IDLE_LAUNCH) idle->launch_end_ns = event->end_ns;
    // A call within a sample is another thread's.
    if (event->start_ns >= idle->sample_end_ns) idle->sample_site = UNKNOWN;
  }
}

const struct host_line *idle_sites_end_gap(struct idle_sites *idle, bool counts) {
  const struct host_line *main = nullptr;
  int64_t most_ns = 0;
  while (idle->gap_site_count) {
    int64_t id = idle->gap_sites[--idle->gap_site_count], length_ns = 0;
    struct site_state *state = &idle->sites[id];
    struct site_entry *site = &idle->list->sites.items[id];
    for (enum part part = PART_FIRST_IDLE; part < PART_COUNT; part++) {
      length_ns += state->gap_ns[part];
      if (counts)
        site->costs.idle_ns[part] = MAX(site->costs.idle_ns[part] + state->gap_ns[part], 0);
      state->gap_ns[part] = 0;
    }
    state->is_in_gap = false;
    if (site->line && length_ns > most_ns) most_ns = length_ns, main = site->line;
  }
  idle->unplaced_ns = 0;
  return main;
}
