// One sweep feeds each event to the breakdown, the durations and the counter samples.
#include "analyzer/timeline/scan.h"

#include "analyzer/counters/attribute.h"
#include "analyzer/job/balance.h"
#include "analyzer/kernels/duration_clusters.h"
#include "analyzer/timeline/breakdown.h"
#include "analyzer/timeline/capture_windows.h"
#include "schema/base/hashmap.h"

#include <math.h>
#include <stdlib.h>

enum { NOTABLE_PAUSE_NS = 5000000, HELD_RATIO = 10 };

enum { MAX_LAUNCHERS = 32 };
// Of one GPU. They are kept in memory, and a recording's bursts see far fewer.
enum { MAX_SAMPLED_OPERATIONS = 1 << 24 };

struct launcher {
  const char *range;
  int64_t total_ns;
};

struct kernel_tally {
  struct durations durations;
  int64_t total_ns;
  double overlapped_ns, weighed_launches, weighed_ns;
  int64_t held_ns, longest_hold_ns;
  ARRAY(struct launcher) launchers;
};

struct device_tally {
  struct sampled sampled;
  // The launch that ends last so far, and up to when its overlap with others has been counted.
  int64_t last_config, last_stream, last_end_ns, counted_ns;
  int64_t paged_until_ns;
};

struct sweep {
  struct results *results;
  struct kernel_tally *kernels;
  struct device_tally devices[MAX_TRACE_DEVICES];
  struct breakdown *breakdown;
  struct rank_tally ranks;
  struct hashmap copy_index;
  int64_t all_kernels_ns;
};

// Misra and Gries's count: it never overstates, and keeps any that comes a fifth of the time.
static void count_neighbour(struct kernel *kernel, const struct config *before) {
  struct neighbour *place = NULL, *end = kernel->before + MAX_NEIGHBOURS;
  for (struct neighbour *known = kernel->before; known < end; known++)
    if (known->config == before) {
      known->times++;
      return;
    } else if (!known->times) {
      place = known;
    }
  if (place) *place = (struct neighbour){before, 1};
  for (struct neighbour *known = kernel->before; !place && known < end; known++) known->times--;
}

// A kernel with more launchers than are kept is told of by its first ones.
static bool count_launcher(struct kernel_tally *tally, const char *range, int64_t duration_ns) {
  size_t at = 0;
  while (at < tally->launchers.count && tally->launchers.items[at].range != range) at++;
  if (at == tally->launchers.count)
    return at == MAX_LAUNCHERS ||
           ARRAY_PUSH(&tally->launchers, (struct launcher){range, duration_ns});
  tally->launchers.items[at].total_ns += duration_ns;
  return true;
}

static void count_overlap(struct sweep *sweep, struct device_tally *device,
                          const struct kernel_record *kernel) {
  int64_t shared_until_ns = MIN(kernel->end_ns, device->last_end_ns);
  if (shared_until_ns > kernel->start_ns) {
    sweep->kernels[kernel->config].overlapped_ns += (double)(shared_until_ns - kernel->start_ns);
    sweep->kernels[device->last_config].overlapped_ns +=
        (double)overlap_ns(kernel->start_ns, shared_until_ns, device->counted_ns, INT64_MAX);
    device->counted_ns = MAX(device->counted_ns, shared_until_ns);
  }
  if (kernel->end_ns <= device->last_end_ns) return;
  device->last_config = kernel->config;
  device->last_stream = kernel->stream;
  device->last_end_ns = kernel->end_ns;
}

static bool add_kernel(struct sweep *sweep, const struct event *event, const struct ranges *ranges,
                       struct error *error) {
  struct results *results = sweep->results;
  struct kernel_record record = *event->kernel;
  if (!event->inside) record.config += (int64_t)results->tables->of[TABLE_CONFIGS].count;
  struct kernel *kernel = &results->kernels.items[record.config];
  struct kernel_tally *tally = &sweep->kernels[record.config];
  struct device_tally *device = &sweep->devices[event->device];
  int64_t duration_ns = record.end_ns - record.start_ns;
  if (__builtin_add_overflow(sweep->all_kernels_ns, duration_ns, &sweep->all_kernels_ns))
    return FAIL(error, "damaged: its kernels last for centuries");
  tally->total_ns += duration_ns;
  if (results->traced.is_estimate) {
    double weight = traced_weight(&results->traced, record.start_ns);
    tally->weighed_launches += weight, tally->weighed_ns += weight * (double)duration_ns;
  }
  if (device->last_end_ns && device->last_stream == record.stream &&
      record.start_ns - device->last_end_ns <= DISPATCH_NS)
    count_neighbour(kernel, results->kernels.items[device->last_config].config);
  count_overlap(sweep, device, &record);
  const struct steady_state *steady = &results->steady;
  int64_t headline_ns =
      steady->steps ? overlap_ns(record.start_ns, record.end_ns, steady->from_ns, steady->to_ns)
                    : duration_ns;
  kernel->headline_ns += headline_ns;
  kernel->headline_launches += !steady->steps || is_in_steady_state(steady, record.start_ns);
  const char *launcher = event->launch ? ranges_innermost(ranges, event->path) : NULL;
  return (durations_add(&tally->durations, duration_ns) &&
          (!launcher || count_launcher(tally, launcher, duration_ns)) &&
          (!event->inside || !headline_ns ||
           ranks_add(&sweep->ranks, &results->balance, event, headline_ns)) &&
          sampled_add_operation(&device->sampled,
                                &(struct operation){record.start_ns, record.end_ns, record.config,
                                                    config_blocks(kernel->config)})) ||
         FAIL_MEMORY(error);
}

static bool count_copy(struct sweep *sweep, int64_t device, const struct copy_record *copy) {
  struct results *results = sweep->results;
  uint8_t key[] = {(uint8_t)device, (uint8_t)copy->direction, (uint8_t)copy->from_memory,
                   (uint8_t)copy->to_memory};
  int64_t at = hashmap_find(&sweep->copy_index, key, sizeof key);
  if (at == UNKNOWN) {
    at = (int64_t)results->copies.count;
    struct copy_total first = {device, .direction = copy->direction,
                               .from_memory = copy->from_memory, .to_memory = copy->to_memory};
    if (!ARRAY_PUSH(&results->copies, first) ||
        !hashmap_add(&sweep->copy_index, key, sizeof key, at))
      return false;
  }
  struct copy_total *total = &results->copies.items[at];
  total->count++;
  total->bytes += (double)copy->bytes;
  total->total_ns = saturating_sum(total->total_ns, copy->end_ns - copy->start_ns);
  return true;
}

static bool add_copy(struct sweep *sweep, const struct event *event) {
  const struct copy_record *copy = event->copy;
  bool on_device = copy->direction != COPY_TO_DEVICE && copy->direction != COPY_TO_HOST;
  return (!event->inside || event->part != PART_COPIES || count_copy(sweep, event->device, copy)) &&
         sampled_add_operation(
             &sweep->devices[event->device].sampled,
             &(struct operation){copy->start_ns, copy->end_ns,
                                 on_device ? SOURCE_DEVICE_COPY : SOURCE_HOST_COPY,
                                 on_device ? UNKNOWN : 0});
}

static void add_pause(struct sweep *sweep, const struct event *pause) {
  struct results *results = sweep->results;
  results->paused_ns = MIN(results->paused_ns + pause->end_ns - pause->start_ns, TRACE_MAX_NS);
  for (size_t id = 0; id < results->devices.count; id++) {
    struct device_tally *device = &sweep->devices[id];
    int64_t length_ns = pause->end_ns - pause->start_ns;
    if (length_ns < NOTABLE_PAUSE_NS || device->last_end_ns < pause->end_ns) continue;
    struct kernel_tally *running = &sweep->kernels[device->last_config];
    running->held_ns = MIN(running->held_ns + length_ns, running->total_ns);
    running->longest_hold_ns = MAX(running->longest_hold_ns, length_ns);
  }
}

static void add_fault(struct sweep *sweep, const struct event *fault) {
  struct device_tally *device = &sweep->devices[fault->device];
  if (device->last_end_ns > fault->start_ns)
    sweep->results->kernels.items[device->last_config].paging_ns +=
        overlap_ns(fault->start_ns, fault->end_ns, device->paged_until_ns, device->last_end_ns);
  device->paged_until_ns = MAX(device->paged_until_ns, MIN(fault->end_ns, device->last_end_ns));
}

static bool add_sample(void *context, enum record_kind kind, const void *record,
                       struct error *error) {
  (void)kind;
  struct sweep *sweep = context;
  struct sample_record sample = *(const struct sample_record *)record;
  const struct traced *traced = &sweep->results->traced;
  if (!traced_holds(traced, *(const struct span *)record)) return true;
  sample.start_ns = traced_time(traced, sample.start_ns);
  sample.end_ns = traced_time(traced, sample.end_ns);
  // Some chips can sample the bytes of DRAM but not its share of peak.
  double peak_bytes = sweep->results->devices.items[sample.device].peak_dram_gb_per_s *
                      (double)(sample.end_ns - sample.start_ns);
  if (sample.dram == UNKNOWN && MIN(sample.dram_read_bytes, sample.dram_write_bytes) >= 0 &&
      peak_bytes > 0)
    sample.dram = llround(
        SHARE_ONE *
        fmin(((double)sample.dram_read_bytes + (double)sample.dram_write_bytes) / peak_bytes, 1));
  sweep->results->sample_count++;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (sample.counters[counter] != UNKNOWN)
      sweep->results->devices.items[sample.device].sampled_counters |= 1U << counter;
  return sampled_add_sample(&sweep->devices[sample.device].sampled, &sample) || FAIL_MEMORY(error);
}

static bool visit(void *context, const struct event *event, struct ranges *ranges,
                  struct error *error) {
  struct sweep *sweep = context;
  if (sweep->devices[event->device].sampled.operations.count > MAX_SAMPLED_OPERATIONS)
    return FAIL(error, "its counter samples span more than %d operations, which is the limit",
                MAX_SAMPLED_OPERATIONS);
  if (event->kind != EVENT_FAULT) breakdown_add(sweep->breakdown, event, ranges);
  switch (event->kind) {
  case EVENT_FAULT: add_fault(sweep, event); return true;
  case EVENT_KERNEL: return add_kernel(sweep, event, ranges, error);
  case EVENT_COPY: return add_copy(sweep, event) || FAIL_MEMORY(error);
  case EVENT_PAUSE: add_pause(sweep, event); return true;
  default: return true;
  }
}

// Faults make a launch slow, so they are put down to the slowest.
static void share_out_paging(struct kernel *kernel) {
  double left_ns = (double)kernel->paging_ns;
  for (size_t i = kernel->band_count; left_ns > 0 && i--;) {
    double band_ns = kernel->bands[i].time_share * (double)kernel->config->total_ns;
    kernel->bands[i].paging = fmin(left_ns / band_ns, 1);
    left_ns -= band_ns;
  }
}

static bool conclude_kernels(struct sweep *sweep, struct error *error) {
  struct results *results = sweep->results;
  for (size_t id = 0; id < results->kernels.count; id++) {
    struct kernel *kernel = &results->kernels.items[id];
    struct kernel_tally *tally = &sweep->kernels[id];
    const struct config *config = kernel->config;
    if (tally->total_ns != config->total_ns ||
        tally->durations.count != config->launches - config->untimed_launches)
      return FAIL(error, "damaged: the launches of configuration %zu do not add up to its totals",
                  id);
    kernel->traced_ns = config->total_ns;
    kernel->traced_launches = config->launches;
    durations_describe(&tally->durations, kernel);
    share_out_paging(kernel);
    for (size_t i = 0, most = 0; i < tally->launchers.count; i++)
      if (!i || tally->launchers.items[i].total_ns > tally->launchers.items[most].total_ns)
        kernel->launched_by = tally->launchers.items[most = i].range;
    if (tally->longest_hold_ns > HELD_RATIO * kernel->median_ns) kernel->held_ns = tally->held_ns;
    kernel->overlapped =
        config->total_ns ? fmin(tally->overlapped_ns / (double)config->total_ns, 1) : 0;
    if (id >= results->tables->of[TABLE_CONFIGS].count) continue;
    results->traced.launches += config->launches;
    results->traced.kernel_ns += config->total_ns;
  }
  return true;
}

// From here on, a light run's configurations hold estimates for all of it.
static void conclude_totals(struct sweep *sweep) {
  struct results *results = sweep->results;
  size_t configs = results->tables->of[TABLE_CONFIGS].count;
  double most = (double)(INT64_MAX / 4) / (double)MAX(configs, 1);
  for (size_t id = 0; id < configs; id++) {
    struct config *config = &results->configs[id];
    if (results->traced.is_estimate) {
      config->launches =
          config->untimed_launches + llround(fmin(sweep->kernels[id].weighed_launches, most));
      config->total_ns = llround(fmin(sweep->kernels[id].weighed_ns, most));
    }
    results->launches += config->launches;
    results->kernel_ns += config->total_ns;
  }
}

static bool conclude_devices(struct sweep *sweep) {
  struct results *results = sweep->results;
  breakdown_conclude(sweep->breakdown);
  ranks_conclude(results);
  for (size_t id = 0; id < results->devices.count; id++) {
    struct device_tally *tally = &sweep->devices[id];
    results->foreign_bursts += sampled_drop_foreign(&tally->sampled);
    if (!attribute_samples(&tally->sampled, results->kernels.items)) return false;
  }
  for (size_t i = 0; i < results->copies.count; i++) {
    struct copy_total *total = &results->copies.items[i];
    total->gb_per_s = total->total_ns ? total->bytes / (double)total->total_ns : NAN;
  }
  conclude_totals(sweep);
  traced_conclude(results);
  return true;
}

static bool run_sweep(struct sweep *sweep, struct reader *reader, struct error *error) {
  return reader_scan(reader, 1 << RECORD_SAMPLE, add_sample, sweep, error) &&
         timeline_scan(reader, sweep->results,
                       SEE_KERNELS | SEE_COPIES_AND_CALLS | SEE_RANGES | SEE_FAULTS, visit, sweep,
                       error) &&
         conclude_kernels(sweep, error) && (conclude_devices(sweep) || FAIL_MEMORY(error));
}

bool measure(struct reader *reader, struct results *results, struct error *error) {
  struct sweep sweep = {results, calloc(results->kernels.count + 1, sizeof(struct kernel_tally)),
                        .breakdown = breakdown_new(results)};
  bool measured =
      sweep.kernels && sweep.breakdown ? run_sweep(&sweep, reader, error) : FAIL_MEMORY(error);
  for (size_t id = 0; sweep.kernels && id < results->kernels.count; id++) {
    free(sweep.kernels[id].durations.kept.items);
    free(sweep.kernels[id].launchers.items);
  }
  for (size_t id = 0; id < results->devices.count; id++) sampled_free(&sweep.devices[id].sampled);
  free(sweep.kernels);
  breakdown_free(sweep.breakdown);
  hashmap_clear(&sweep.ranks.index);
  hashmap_clear(&sweep.copy_index);
  return measured;
}
