// Keeps only the operations that samples saw, so memory follows the samples and not the launches.
#include "analyzer/counters/samples.h"

#include "analyzer/timeline/capture_windows.h"

#include <stdlib.h>
#include <string.h>

// The samples' clock and the kernels' can disagree by a few microseconds.
#define MARGIN_NS 20000
// The driver does a little work of its own, as when it loads a module.
#define FOREIGN_NS 50000
#define FOREIGN_SHARE 0.02
#define MOST_EXCUSED_NS 1000000
// Kernels that a kernel launches have no record, so there must be far more blocks than ours.
#define FOREIGN_BLOCKS 10000
#define FOREIGN_BLOCKS_RATIO 4

// These are kept in memory for each GPU. The bursts of a real recording see far fewer.
enum { MAX_SAMPLED_OPERATIONS = 1 << 24 };

void pm_samples_free(struct pm_samples *samples) {
  free(samples->has_launched);
  for (size_t id = 0; id < MAX_TRACE_DEVICES; id++) {
    free(samples->devices[id].samples.items);
    free(samples->devices[id].operations.items);
  }
}

struct reading {
  const struct timeline *timeline;
  struct pm_samples *samples;
};

static bool add_sample(void *context, enum record_kind, const void *record, struct error *error) {
  const struct reading *reading = context;
  const struct capture *capture = reading->timeline->capture;
  if (!capture_holds(capture, *(const struct span *)record)) return true;
  struct sample_record sample = *(const struct sample_record *)record;
  sample.start_ns = capture_time(capture, sample.start_ns);
  sample.end_ns = capture_time(capture, sample.end_ns);
  // Some chips can sample the bytes of DRAM but not its share of peak.
  double peak_bytes = reading->timeline->catalog->gpus.items[sample.device].peak_dram_gb_per_s *
                      (double)(sample.end_ns - sample.start_ns);
  if (sample.dram == UNKNOWN && MIN(sample.dram_read_bytes, sample.dram_write_bytes) >= 0 &&
      peak_bytes > 0)
    sample.dram = llround(
        SHARE_ONE *
        fmin(((double)sample.dram_read_bytes + (double)sample.dram_write_bytes) / peak_bytes, 1));
  struct device_samples *device = &reading->samples->devices[sample.device];
  reading->samples->summary.sample_count++;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (sample.counters[counter] != UNKNOWN) device->counters |= 1U << counter;
  size_t count = device->samples.count;
  return sample.end_ns == sample.start_ns ||
         (count && sample.start_ns < device->samples.items[count - 1].end_ns) ||
         ARRAY_PUSH(&device->samples, sample) || FAIL_MEMORY(error);
}

bool pm_samples_read(const struct timeline *timeline, struct pm_samples *samples,
                     struct error *error) {
  samples->has_launched = calloc(timeline->catalog->configs.count + 1, sizeof(bool));
  if (!samples->has_launched) return FAIL_MEMORY(error);
  return reader_scan(timeline->reader, 1 << RECORD_SAMPLE, add_sample,
                     &(struct reading){timeline, samples}, error);
}

bool pm_samples_add_operation(struct pm_samples *samples, const struct catalog *catalog,
                              const struct event *operation, struct error *error) {
  struct device_samples *device = &samples->devices[operation->device];
  const struct sample_record *all = device->samples.items;
  if (device->cursor == device->samples.count) return true;
  bool is_first_launch =
      operation->kind == EVENT_KERNEL && !samples->has_launched[operation->kernel->config];
  if (is_first_launch) samples->has_launched[operation->kernel->config] = true;
  while (device->cursor < device->samples.count &&
         all[device->cursor].end_ns + MARGIN_NS <= operation->start_ns)
    device->cursor++;
  if (device->cursor == device->samples.count ||
      all[device->cursor].start_ns - MARGIN_NS >= operation->end_ns)
    return true;
  if (device->operations.count == MAX_SAMPLED_OPERATIONS)
    return FAIL(error, "its counter samples span more than %d operations, which is the limit",
                MAX_SAMPLED_OPERATIONS);
  struct sampled_operation sampled = {operation->work_start_ns,
                                      operation->end_ns,
                                      DEVICE_COPY,
                                      UNKNOWN,
                                      all[device->cursor].end_ns - all[device->cursor].start_ns,
                                      operation->inside,
                                      is_first_launch};
  if (operation->kind == EVENT_KERNEL) {
    sampled.config_id = operation->kernel->config;
    sampled.blocks = config_blocks(catalog->configs.items[sampled.config_id].config);
  } else if (operation->copy->direction == COPY_TO_DEVICE ||
             operation->copy->direction == COPY_TO_HOST) {
    sampled.config_id = HOST_COPY;
    sampled.blocks = 0;
  }
  return ARRAY_PUSH(&device->operations, sampled) || FAIL_MEMORY(error);
}

struct burst {
  double ours_ns, foreign_ns; // of SM activity, with and without one of our operations running
  double blocks, our_blocks;  // seen to start, and of all our kernels that it saw any part of
};

// Another process takes the GPU in slices of time, which our kernels' times run right through.
// Between them its work shows as activity, and within them as blocks that they do not have.
static bool is_foreign(const struct burst *burst) {
  return burst->foreign_ns > FOREIGN_NS + fmin(FOREIGN_SHARE * burst->ours_ns, MOST_EXCUSED_NS) ||
         burst->blocks > FOREIGN_BLOCKS + FOREIGN_BLOCKS_RATIO * burst->our_blocks;
}

static double blocks_of(const struct sampled_operation *operation) {
  return operation->blocks == UNKNOWN ? INFINITY : (double)operation->blocks;
}

static size_t drop_foreign_bursts(struct device_samples *device) {
  struct sample_record *samples = device->samples.items;
  const struct sampled_operation *operations = device->operations.items;
  size_t count = device->samples.count, kept = 0, dropped = 0, next = 0;
  int64_t busy_until_ns = -MARGIN_NS;
  double our_blocks = 0; // since our operations last left the GPU idle at a burst's start
  for (size_t first = 0, end; first < count; first = end) {
    struct burst burst = {.our_blocks =
                              busy_until_ns + MARGIN_NS > samples[first].start_ns ? our_blocks : 0};
    for (end = first; end < count &&
                      (end == first || samples[end].start_ns - samples[end - 1].end_ns < MARGIN_NS);
         end++) {
      const struct sample_record *sample = &samples[end];
      for (; next < device->operations.count &&
             operations[next].start_ns < sample->end_ns + MARGIN_NS;
           next++) {
        busy_until_ns = MAX(busy_until_ns, operations[next].end_ns);
        burst.our_blocks += blocks_of(&operations[next]);
      }
      double active_ns = (double)MAX(sample->sm_active, 0) / SHARE_ONE *
                         (double)(sample->end_ns - sample->start_ns);
      *(busy_until_ns + MARGIN_NS > sample->start_ns ? &burst.ours_ns : &burst.foreign_ns) +=
          active_ns;
      burst.blocks += (double)MAX(sample->blocks, 0);
    }
    our_blocks = burst.our_blocks;
    if (is_foreign(&burst)) {
      dropped++;
      continue;
    }
    memmove(samples + kept, samples + first, (end - first) * sizeof *samples);
    kept += end - first;
  }
  device->samples.count = kept;
  return dropped;
}

void pm_samples_finish(struct pm_samples *samples) {
  for (struct device_samples *device = samples->devices;
       device < samples->devices + MAX_TRACE_DEVICES; device++) {
    samples->summary.foreign_bursts += drop_foreign_bursts(device);
    if (device->counters) samples->summary.missing_counters |= ~device->counters;
  }
}
