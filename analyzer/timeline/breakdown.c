// A device's idle time is put down to what the processes that use it were doing.
#include "analyzer/timeline/breakdown.h"

#include "analyzer/model/statistics.h"
#include "analyzer/sites/idle_sites.h"
#include "analyzer/timeline/amdahl.h"
#include "analyzer/timeline/gaps.h"

#include <stdlib.h>
#include <string.h>

struct sweep {
  struct amdahl amdahl;
  int64_t before_segment_ns[PART_COUNT]; // the totals at the start of the current segment
  int64_t places_ns[PLACE_COUNT][PART_COUNT];
};

struct breakdown {
  const struct timeline *timeline;
  struct sweep job;
  struct sweep *devices; // nullptr for a lone device, whose sweep is the job's
  size_t device_count;
  const struct segment *segment; // the one that is being measured
  struct segment_time *segments;
  struct gap_tally *gaps;
  struct idle_sites *idle_sites; // nullptr if the trace has no sites
  int64_t primary_since_ns;      // when the current stretch of the primary interval began
  int64_t end_ns, paused_ns;
  uint64_t devices_of_process[]; // a bit for each that it uses
};

struct breakdown *breakdown_new(const struct timeline *timeline, struct site_list *sites,
                                bool with_gaps) {
  const struct catalog *catalog = timeline->catalog;
  const struct tables *tables = catalog->tables;
  struct breakdown *breakdown =
      calloc(1, sizeof *breakdown + tables->of[TABLE_PROCESSES].count * sizeof(uint64_t));
  if (!breakdown) return nullptr;
  breakdown->timeline = timeline;
  breakdown->device_count = catalog->gpus.count > 1 ? catalog->gpus.count : 0;
  breakdown->end_ns = timeline->capture->length_ns;
  breakdown->segment = timeline->plan->segments.items;
  breakdown->job.amdahl.outside = timeline->range;
  if (!(breakdown->segments =
            calloc(timeline->plan->segments.count, sizeof(struct segment_time))) ||
      (with_gaps && !(breakdown->gaps = gap_tally_new(catalog))) ||
      (sites->sites.count && !(breakdown->idle_sites = idle_sites_new(sites))) ||
      (breakdown->device_count &&
       !(breakdown->devices = calloc(breakdown->device_count, sizeof(struct sweep))))) {
    breakdown_free(breakdown);
    return nullptr;
  }
  for (size_t id = 0; id < breakdown->device_count; id++)
    breakdown->devices[id].amdahl.outside = timeline->range;
  for (size_t id = 0; breakdown->device_count && id < tables->of[TABLE_STREAMS].count; id++) {
    const struct stream *stream = tables_row(tables, TABLE_STREAMS, (int64_t)id);
    breakdown->devices_of_process[stream->process] |= UINT64_C(1) << stream->device;
  }
  return breakdown;
}

void breakdown_free(struct breakdown *breakdown) {
  if (!breakdown) return;
  gap_tally_free(breakdown->gaps);
  idle_sites_free(breakdown->idle_sites);
  free(breakdown->segments);
  free(breakdown->devices);
  free(breakdown);
}

static struct interval close_in(struct sweep *sweep, int place, int64_t end_ns) {
  const int64_t *total_ns = amdahl_read(&sweep->amdahl, end_ns, true);
  struct interval interval = amdahl_interval(sweep->before_segment_ns, total_ns);
  for (enum part part = 0; part < PART_COUNT; part++)
    sweep->places_ns[place][part] += interval.parts_ns[part];
  memcpy(sweep->before_segment_ns, total_ns, sizeof sweep->before_segment_ns);
  return interval;
}

static inline void place_idle_time(struct breakdown *breakdown, const struct event *event) {
  if (breakdown->idle_sites)
    idle_sites_add(breakdown->idle_sites, event, breakdown->job.amdahl.total_ns,
                   is_primary(breakdown->timeline->plan, breakdown->segment));
}

static void close_segment(struct breakdown *breakdown, int64_t end_ns) {
  amdahl_read(&breakdown->job.amdahl, end_ns, false);
  place_idle_time(breakdown, &(struct event){EVENT_PAUSE, end_ns, end_ns, .site = UNKNOWN});
  const struct segment *segment = breakdown->segment++;
  struct segment_time *time =
      &breakdown->segments[segment - breakdown->timeline->plan->segments.items];
  struct interval interval = close_in(&breakdown->job, segment->place, end_ns);
  time->own_ns = own_ns(&interval);
  time->computing_ns = (double)interval.parts_ns[PART_KERNELS];
  time->copying_ns = (double)interval.parts_ns[PART_COPIES];
  for (size_t id = 0; id < breakdown->device_count; id++)
    close_in(&breakdown->devices[id], segment->place, end_ns);
  if (!is_primary(breakdown->timeline->plan, segment)) breakdown->primary_since_ns = end_ns;
}

// Whether the primary interval may reach before the first operation, and beyond the last.
static bool counts_outer_gaps(const struct breakdown *breakdown) {
  return breakdown->timeline->plan->phase_count || breakdown->timeline->range;
}

static void end_gap(struct breakdown *breakdown, const struct event *operation) {
  struct amdahl *amdahl = &breakdown->job.amdahl;
  const struct host_line *line = nullptr;
  amdahl_read(amdahl, operation->start_ns, false);
  place_idle_time(breakdown, operation);
  if (breakdown->idle_sites)
    line = idle_sites_end_gap(breakdown->idle_sites, amdahl->begun || counts_outer_gaps(breakdown));
  if (breakdown->gaps && amdahl->begun && is_primary(breakdown->timeline->plan, breakdown->segment))
    gap_tally_add(breakdown->gaps, operation, line, amdahl->gap_ns,
                  operation->start_ns - breakdown->primary_since_ns);
}

// With `breakdown`, the gap that an operation ends is counted too.
static void add_operation(struct amdahl *amdahl, const struct event *event,
                          struct breakdown *breakdown) {
  if (event->launch)
    amdahl_explain_gap(amdahl, event->start_ns, event->launch->end_ns, event->inside);
  if (breakdown && event->inside && event->start_ns > amdahl->busy_until_ns)
    end_gap(breakdown, event);
  amdahl_add(amdahl, event->inside ? event->part : PART_OUTSIDE, event->start_ns, event->end_ns);
}

static void add_host_event(struct amdahl *amdahl, const struct event *event) {
  switch (event->kind) {
  case EVENT_CALL:
    amdahl_add(amdahl, event->part, event->start_ns,
               event->end_ns + (event->part == PART_IDLE_LAUNCH ? DISPATCH_NS : 0));
    if (event->part != PART_IDLE_LAUNCH) amdahl_cut(amdahl, PART_IDLE_LAUNCH, event->start_ns);
    return;
  case EVENT_PAUSE: amdahl_add(amdahl, PART_COLLECTOR, event->start_ns, event->end_ns); return;
  default: amdahl_read(amdahl, event->start_ns, false); amdahl->outside = !event->selected_open;
  }
}

const int64_t *breakdown_add(struct breakdown *breakdown, const struct event *event) {
  // A segment stays open for an operation at its very end, which may yet explain the gap before it.
  while (event->start_ns > breakdown->segment->end_ns)
    close_segment(breakdown, breakdown->segment->end_ns);
  if (event->kind != EVENT_HOST_SAMPLE) breakdown->end_ns = MAX(breakdown->end_ns, event->end_ns);
  if (is_operation(event)) {
    add_operation(&breakdown->job.amdahl, event,
                  breakdown->gaps || breakdown->idle_sites ? breakdown : nullptr);
    if (breakdown->devices)
      add_operation(&breakdown->devices[event->device].amdahl, event, nullptr);
  } else if (event->kind == EVENT_HOST_SAMPLE) {
    amdahl_read(&breakdown->job.amdahl, event->start_ns, false);
  } else {
    add_host_event(&breakdown->job.amdahl, event);
    for (size_t id = 0; id < breakdown->device_count; id++)
      if (is_range_event(event) || breakdown->devices_of_process[event->process] >> id & 1)
        add_host_event(&breakdown->devices[id].amdahl, event);
  }
  if (event->kind == EVENT_CALL || event->kind == EVENT_HOST_SAMPLE)
    place_idle_time(breakdown, event);
  if (event->kind == EVENT_PAUSE)
    breakdown->paused_ns =
        MIN(breakdown->paused_ns + event->end_ns - event->start_ns, TRACE_MAX_NS);
  if (event->kind == EVENT_KERNEL && event->inside) {
    const struct phase_plan *plan = breakdown->timeline->plan;
    struct segment_time *time = &breakdown->segments[event->segment - plan->segments.items];
    time->kernel_ns += (double)working_ns(event);
    time->launches++;
    time->device_launches += event->device == plan->device;
  }
  return breakdown->job.amdahl.total_ns;
}

static struct interval interval_of(const struct sweep *sweep, int first_place, int end_place) {
  int64_t sum_ns[PART_COUNT] = {};
  for (int place = first_place; place < end_place; place++)
    for (enum part part = 0; part < PART_COUNT; part++)
      sum_ns[part] += sweep->places_ns[place][part];
  return amdahl_interval((int64_t[PART_COUNT]){}, sum_ns);
}

static void conclude(struct sweep *sweep, int64_t end_ns,
                     struct interval intervals[INTERVAL_COUNT]) {
  amdahl_finish(&sweep->amdahl, end_ns, intervals);
  intervals[INTERVAL_START_UP] = interval_of(sweep, START_UP, START_UP + 1);
  intervals[INTERVAL_STEADY] = interval_of(sweep, 0, 1);
  intervals[INTERVAL_PHASES] = interval_of(sweep, 0, MAX_PHASES);
  intervals[INTERVAL_ONE_OFF] = interval_of(sweep, ONE_OFF, ONE_OFF + 1);
  intervals[INTERVAL_END] = interval_of(sweep, THE_END, THE_END + 1);
}

static void add_interval(struct interval *sum, struct interval more) {
  sum->span_ns += more.span_ns;
  for (enum part part = 0; part < PART_COUNT; part++) sum->parts_ns[part] += more.parts_ns[part];
}

// `lengths_ns` is working space, with room for every segment.
static void describe_steps(const struct phase_plan *plan, const struct segment_time *times,
                           int place, double *lengths_ns, struct phase_time *phase) {
  const struct segment *segments = plan->segments.items;
  size_t count = 0;
  for (size_t i = 0; i < plan->segments.count; i++) {
    if (segments[i].place != place) continue;
    lengths_ns[count++] = times[i].own_ns / (double)segments[i].steps;
    phase->kernel_ns += times[i].kernel_ns;
    phase->device_launches += times[i].device_launches;
  }
  phase->median_step_ns = quantile(lengths_ns, count, 0.5);
  phase->p95_step_ns = quantile(lengths_ns, count, 0.95);
  double nearest_ns = INFINITY;
  // These lengths include the collector's pauses, so that a step without one is chosen.
  for (size_t i = 0; i < plan->segments.count && nearest_ns > 0.005 * phase->median_step_ns; i++) {
    if (segments[i].place != place) continue;
    int64_t length_ns = (segments[i].end_ns - segments[i].start_ns) / segments[i].steps;
    if (fabs((double)length_ns - phase->median_step_ns) >= nearest_ns) continue;
    nearest_ns = fabs((double)length_ns - phase->median_step_ns);
    phase->usual_step = (struct span){segments[i].start_ns, segments[i].start_ns + length_ns};
  }
}

bool breakdown_finish(struct breakdown *breakdown, struct time_breakdown *time) {
  const struct phase_plan *plan = breakdown->timeline->plan;
  size_t gpus = breakdown->timeline->catalog->gpus.count;
  while (breakdown->segment < plan->segments.items + plan->segments.count)
    close_segment(breakdown, MIN(breakdown->segment->end_ns, breakdown->end_ns));
  if (breakdown->idle_sites)
    idle_sites_end_gap(breakdown->idle_sites, counts_outer_gaps(breakdown));
  time->segments = breakdown->segments, breakdown->segments = nullptr;
  time->paused_ns = breakdown->paused_ns;
  if (!(time->devices = calloc(gpus + 1, sizeof *time->devices))) return false;
  conclude(&breakdown->job, breakdown->end_ns, time->job);
  time->primary = plan->phase_count ? INTERVAL_PHASES
                  : breakdown->timeline->range || !time->job[INTERVAL_GPU].span_ns
                      ? INTERVAL_PROCESS
                      : INTERVAL_GPU;
  for (size_t id = 0; id < MAX(gpus, 1); id++) {
    struct sweep *sweep = breakdown->devices ? &breakdown->devices[id] : &breakdown->job;
    conclude(sweep, breakdown->end_ns, time->devices[id]);
    for (enum interval_kind kind = 0; kind < INTERVAL_COUNT; kind++)
      add_interval(&time->summed[kind], time->devices[id][kind]);
    for (int place = 0; place < (int)plan->phase_count; place++)
      add_interval(&time->phases[place].summed, interval_of(sweep, place, place + 1));
  }
  double *lengths_ns = calloc(plan->segments.count + 1, sizeof *lengths_ns);
  if (!lengths_ns) return false;
  for (int place = 0; place < (int)plan->phase_count; place++) {
    time->phases[place].job = interval_of(&breakdown->job, place, place + 1);
    describe_steps(plan, time->segments, place, lengths_ns, &time->phases[place]);
  }
  free(lengths_ns);
  return !breakdown->gaps || gap_tally_finish(breakdown->gaps, &time->gaps);
}
