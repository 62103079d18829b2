// Memory grows with the number of configurations, and not with the number of launches.
#include "analyzer/kernels/totals.h"

#include "analyzer/kernels/duration_clusters.h"
#include "analyzer/timeline/capture_windows.h"

#include <stdckdint.h>
#include <stdlib.h>

// A kernel that runs right through a collector pause may have been waiting for a launch that the
// collector held. That is reported for a pause of this length, and this many times its median.
enum { NOTABLE_PAUSE_NS = 5000000, HELD_RATIO = 10 };
// A configuration that is launched from more ranges than this is described by the first ones.
enum { MAX_LAUNCHING_RANGES = 32 };

struct launching_range {
  const char *name;
  int64_t total_ns;
};

// The launches of one configuration, either inside or outside the selected range.
struct config_tally {
  struct launch_stats stats;
  struct durations durations;
  double overlapped_ns, weighted_launches, weighted_ns;
  int64_t held_ns, longest_hold_ns;
  ARRAY(struct launching_range) ranges;
};

struct device_tally {
  // The launch that ends last so far.
  struct config_tally *last;
  int64_t last_config, last_stream, last_end_ns;
  // Up to when that launch's overlap with other kernels, and its page faults, have been counted.
  int64_t overlap_counted_ns, paging_counted_ns;
  bool last_inside;
};

struct launch_tally {
  const struct timeline *timeline;
  struct config_tally *selected, *others;
  struct device_tally devices[MAX_TRACE_DEVICES];
  int64_t all_kernels_ns;
};

struct launch_tally *launch_tally_new(const struct timeline *timeline) {
  size_t count = timeline->catalog->configs.count + 1;
  struct launch_tally *tally = calloc(1, sizeof *tally);
  if (!tally) return nullptr;
  tally->timeline = timeline;
  if ((tally->selected = calloc(count, sizeof *tally->selected)) &&
      (!timeline->range || (tally->others = calloc(count, sizeof *tally->others))))
    return tally;
  launch_tally_free(tally);
  return nullptr;
}

static void free_configs(struct config_tally *configs, size_t count) {
  for (size_t id = 0; configs && id < count; id++) {
    free(configs[id].durations.kept.items);
    free(configs[id].ranges.items);
  }
  free(configs);
}

void launch_tally_free(struct launch_tally *tally) {
  if (!tally) return;
  free_configs(tally->selected, tally->timeline->catalog->configs.count);
  free_configs(tally->others, tally->timeline->catalog->configs.count);
  free(tally);
}

// This is the Misra-Gries summary. It never overstates a count, and it keeps every predecessor that
// comes more than a fifth of the time.
static void count_predecessor(struct launch_stats *stats, int64_t config_id) {
  struct predecessor *unused = nullptr, *end = stats->predecessors + MAX_PREDECESSORS;
  for (struct predecessor *known = stats->predecessors; known < end; known++)
    if (!known->times) {
      unused = known;
    } else if (known->config_id == config_id) {
      known->times++;
      return;
    }
  if (unused) *unused = (struct predecessor){config_id, 1};
  for (struct predecessor *known = stats->predecessors; !unused && known < end; known++)
    known->times--;
}

static bool count_range(struct config_tally *config, const struct event *kernel,
                        int64_t duration_ns) {
  if (!kernel->launch || kernel->path == NO_RANGES) return true;
  const char *name =
      nvtx_stack_name(kernel->stack, nvtx_stack_path(kernel->stack, kernel->path)->name);
  size_t at = 0;
  while (at < config->ranges.count && config->ranges.items[at].name != name) at++;
  if (at == config->ranges.count)
    return at == MAX_LAUNCHING_RANGES ||
           ARRAY_PUSH(&config->ranges, (struct launching_range){name, duration_ns});
  config->ranges.items[at].total_ns += duration_ns;
  return true;
}

static void count_overlap(struct device_tally *device, struct config_tally *config,
                          const struct event *kernel) {
  int64_t shared_until_ns = MIN(kernel->end_ns, device->last_end_ns);
  if (shared_until_ns > kernel->work_start_ns) {
    config->overlapped_ns += (double)(shared_until_ns - kernel->work_start_ns);
    device->last->overlapped_ns += (double)overlap_ns(kernel->work_start_ns, shared_until_ns,
                                                      device->overlap_counted_ns, INT64_MAX);
    device->overlap_counted_ns = MAX(device->overlap_counted_ns, shared_until_ns);
  }
  if (kernel->end_ns <= device->last_end_ns) return;
  device->last = config;
  device->last_config = kernel->kernel->config;
  device->last_inside = kernel->inside;
  device->last_stream = kernel->stream;
  device->last_end_ns = kernel->end_ns;
}

bool launch_tally_add_kernel(struct launch_tally *tally, const struct event *kernel,
                             struct error *error) {
  const struct timeline *timeline = tally->timeline;
  struct config_tally *config =
      &(kernel->inside ? tally->selected : tally->others)[kernel->kernel->config];
  struct launch_stats *stats = &config->stats;
  struct device_tally *device = &tally->devices[kernel->device];
  int64_t duration_ns = working_ns(kernel), waiting_ns = kernel->work_start_ns - kernel->start_ns;
  if (ckd_add(&tally->all_kernels_ns, tally->all_kernels_ns, duration_ns + waiting_ns))
    return FAIL(error, "damaged: its kernels last for centuries");
  stats->traced.launches++;
  stats->traced.total_ns += duration_ns;
  stats->traced.waiting_ns += waiting_ns;
  if (timeline->capture->is_estimate) {
    double weight = capture_weight(timeline->capture, kernel->start_ns);
    config->weighted_launches += weight, config->weighted_ns += weight * (double)duration_ns;
  }
  if (device->last_inside && device->last_stream == kernel->stream &&
      kernel->start_ns - device->last_end_ns <= DISPATCH_NS)
    count_predecessor(stats, device->last_config);
  count_overlap(device, config, kernel);
  if (is_primary(timeline->plan, kernel->segment))
    launch_totals_add(&stats->primary, &(struct launch_totals){1, 0, duration_ns, waiting_ns});
  return (durations_add(&config->durations, duration_ns) &&
          count_range(config, kernel, duration_ns)) ||
         FAIL_MEMORY(error);
}

void launch_tally_add_pause(struct launch_tally *tally, const struct event *pause) {
  int64_t length_ns = pause->end_ns - pause->start_ns;
  for (size_t id = 0; id < tally->timeline->catalog->gpus.count; id++) {
    const struct device_tally *device = &tally->devices[id];
    if (length_ns < NOTABLE_PAUSE_NS || device->last_end_ns < pause->end_ns) continue;
    struct config_tally *running = device->last;
    running->held_ns = MIN(running->held_ns + length_ns, running->stats.traced.total_ns);
    running->longest_hold_ns = MAX(running->longest_hold_ns, length_ns);
  }
}

void launch_tally_add_page_fault(struct launch_tally *tally, const struct event *fault) {
  struct device_tally *device = &tally->devices[fault->device];
  if (device->last_end_ns > fault->start_ns)
    device->last->stats.paging_ns +=
        overlap_ns(fault->start_ns, fault->end_ns, device->paging_counted_ns, device->last_end_ns);
  device->paging_counted_ns =
      MAX(device->paging_counted_ns, MIN(fault->end_ns, device->last_end_ns));
}

// Page faults make a launch slow, so their time is assigned to the slowest clusters first.
static void share_out_paging(struct launch_stats *stats) {
  double left_ns = (double)stats->paging_ns;
  for (size_t i = stats->cluster_count; left_ns > 0 && i--;) {
    double cluster_ns = stats->clusters[i].time_share * (double)stats->traced.total_ns;
    stats->clusters[i].paging = fmin(left_ns / cluster_ns, 1);
    left_ns -= cluster_ns;
  }
}

static struct launch_stats conclude(const struct timeline *timeline, struct config_tally *config,
                                    int64_t untimed_launches) {
  struct launch_stats stats = config->stats;
  stats.traced.launches += stats.traced.untimed_launches = untimed_launches;
  stats.whole_run = stats.traced;
  stats.share_ns = stats.primary.total_ns;
  if (timeline->capture->is_estimate) {
    // This limit keeps the sum over all configurations from overflowing.
    double most = (double)(INT64_MAX / 4) / (double)timeline->catalog->configs.count;
    stats.whole_run.launches = untimed_launches + llround(fmin(config->weighted_launches, most));
    stats.whole_run.total_ns = llround(fmin(config->weighted_ns, most));
    double scale = (double)stats.whole_run.total_ns / (double)MAX(stats.traced.total_ns, 1);
    stats.whole_run.waiting_ns = llround(fmin(scale * (double)stats.traced.waiting_ns, most));
    stats.share_ns = llround(scale * (double)stats.primary.total_ns);
  }
  durations_describe(&config->durations, &stats);
  share_out_paging(&stats);
  for (size_t i = 0, most = 0; i < config->ranges.count; i++)
    if (!i || config->ranges.items[i].total_ns > config->ranges.items[most].total_ns)
      stats.launched_by = config->ranges.items[most = i].name;
  if (config->longest_hold_ns > HELD_RATIO * stats.median_ns) stats.held_ns = config->held_ns;
  if (stats.traced.total_ns)
    stats.overlapped = fmin(config->overlapped_ns / (double)stats.traced.total_ns, 1);
  return stats;
}

bool launch_tally_finish(struct launch_tally *tally, struct launch_measurements *measurements,
                         struct error *error) {
  const struct timeline *timeline = tally->timeline;
  size_t count = timeline->catalog->configs.count;
  if (!(measurements->selected = calloc(count + 1, sizeof(struct launch_stats))) ||
      (tally->others && !(measurements->others = calloc(count + 1, sizeof(struct launch_stats)))))
    return FAIL_MEMORY(error);
  for (size_t id = 0; id < count; id++) {
    const struct config *config = timeline->catalog->configs.items[id].config;
    struct launch_totals all = tally->selected[id].stats.traced;
    if (tally->others) launch_totals_add(&all, &tally->others[id].stats.traced);
    if (recorded_ns(&all) != config->total_ns ||
        all.launches != config->launches - config->untimed_launches)
      return FAIL(error, "damaged: the launches of configuration %zu do not add up to its totals",
                  id);
    // An untimed launch has no record, and so is in no range.
    measurements->selected[id] =
        conclude(timeline, &tally->selected[id], tally->others ? 0 : config->untimed_launches);
    if (tally->others) measurements->others[id] = conclude(timeline, &tally->others[id], 0);
  }
  return true;
}
