// A device's idle time is put down to what the processes that use it were doing.
#include "analyzer/timeline/breakdown.h"

#include "analyzer/timeline/amdahl.h"

#include <stdlib.h>
#include <string.h>

enum { STEADY_FROM, STEADY_TO, MARK_COUNT };

struct sweep {
  struct amdahl amdahl;
  int64_t marks_ns[MARK_COUNT][PART_COUNT];
};

struct breakdown {
  struct results *results;
  struct sweep job, devices[MAX_TRACE_DEVICES]; // a lone device has no need of its own
  size_t device_count;
  int64_t end_ns;
  int marks;
  int64_t due_ns[MARK_COUNT + 1]; // of each mark, and then never
  uint64_t devices_of_process[];  // a bit for each that it uses
};

struct breakdown *breakdown_new(struct results *results) {
  const struct tables *tables = results->tables;
  struct breakdown *breakdown =
      calloc(1, sizeof *breakdown + tables->of[TABLE_PROCESSES].count * sizeof(uint64_t));
  if (!breakdown) return NULL;
  breakdown->results = results;
  breakdown->device_count = results->devices.count > 1 ? results->devices.count : 0;
  breakdown->end_ns = results->traced.length_ns;
  breakdown->marks = results->steady.steps ? 0 : MARK_COUNT;
  breakdown->due_ns[STEADY_FROM] = results->steady.from_ns;
  breakdown->due_ns[STEADY_TO] = results->steady.to_ns;
  breakdown->due_ns[MARK_COUNT] = INT64_MAX;
  breakdown->job.amdahl.outside = results->range;
  for (size_t id = 0; id < breakdown->device_count; id++)
    breakdown->devices[id].amdahl.outside = results->range;
  for (size_t id = 0; breakdown->device_count && id < tables->of[TABLE_STREAMS].count; id++) {
    const struct stream *stream = tables_row(tables, TABLE_STREAMS, (int64_t)id);
    breakdown->devices_of_process[stream->process] |= UINT64_C(1) << stream->device;
  }
  return breakdown;
}

void breakdown_free(struct breakdown *breakdown) { free(breakdown); }

static void mark(struct sweep *sweep, int which, int64_t at_ns) {
  memcpy(sweep->marks_ns[which], amdahl_read(&sweep->amdahl, at_ns, true),
         sizeof sweep->marks_ns[which]);
}

static void add_to(struct amdahl *amdahl, const struct event *event, const struct ranges *ranges) {
  switch (event->kind) {
  case EVENT_KERNEL:
  case EVENT_COPY:
    if (event->launch)
      amdahl_explain_gap(amdahl, event->start_ns, event->launch->end_ns, event->inside);
    amdahl_add(amdahl, event->inside ? event->part : PART_OUTSIDE, event->start_ns, event->end_ns);
    return;
  case EVENT_CALL:
    amdahl_add(amdahl, event->part, event->start_ns,
               event->end_ns + (event->part == PART_IDLE_LAUNCH ? DISPATCH_NS : 0));
    if (event->part != PART_IDLE_LAUNCH) amdahl_cut(amdahl, PART_IDLE_LAUNCH, event->start_ns);
    return;
  case EVENT_PAUSE: amdahl_add(amdahl, PART_COLLECTOR, event->start_ns, event->end_ns); return;
  default:
    amdahl_read(amdahl, event->start_ns, false);
    amdahl->outside = !ranges_chosen_open(ranges);
  }
}

static void time_range(struct breakdown *breakdown, const struct event *event,
                       struct ranges *ranges) {
  const int64_t *total_ns = breakdown->job.amdahl.total_ns;
  int64_t own_ns = event->start_ns - total_ns[PART_COLLECTOR];
  (event->kind == EVENT_RANGE ? ranges_time_open : ranges_time_close)(ranges, event->range_name,
                                                                      own_ns, idle_ns(total_ns));
}

void breakdown_add(struct breakdown *breakdown, const struct event *event, struct ranges *ranges) {
  for (int64_t at_ns; event->start_ns > (at_ns = breakdown->due_ns[breakdown->marks]);
       breakdown->marks++) {
    mark(&breakdown->job, breakdown->marks, at_ns);
    for (size_t id = 0; id < breakdown->device_count; id++)
      mark(&breakdown->devices[id], breakdown->marks, at_ns);
  }
  breakdown->end_ns = MAX(breakdown->end_ns, event->end_ns);
  add_to(&breakdown->job.amdahl, event, ranges);
  bool is_operation = event->kind <= EVENT_COPY, is_range = event->kind >= EVENT_RANGE;
  for (size_t id = 0; id < breakdown->device_count; id++)
    if (is_operation ? event->device == (int64_t)id
                     : is_range || breakdown->devices_of_process[event->process] >> id & 1)
      add_to(&breakdown->devices[id].amdahl, event, ranges);
  if (is_range) time_range(breakdown, event, ranges);
  if (is_operation && event->inside)
    ranges_add_work(ranges, event->path, event->kind == EVENT_KERNEL,
                    event->end_ns - event->start_ns);
}

static void conclude(const struct breakdown *breakdown, struct sweep *sweep,
                     struct window windows[WINDOW_COUNT]) {
  if (breakdown->marks == STEADY_TO) mark(sweep, STEADY_TO, breakdown->results->steady.to_ns);
  amdahl_finish(&sweep->amdahl, breakdown->end_ns, windows);
  windows[WINDOW_START_UP] = amdahl_window((int64_t[PART_COUNT]){0}, sweep->marks_ns[STEADY_FROM]);
  windows[WINDOW_STEADY] = amdahl_window(sweep->marks_ns[STEADY_FROM], sweep->marks_ns[STEADY_TO]);
}

void breakdown_conclude(struct breakdown *breakdown) {
  struct results *results = breakdown->results;
  conclude(breakdown, &breakdown->job, results->job);
  if (!results->devices.count) memcpy(results->summed, results->job, sizeof results->summed);
  for (size_t id = 0; id < results->devices.count; id++) {
    struct window *windows = results->devices.items[id].windows;
    if (breakdown->device_count)
      conclude(breakdown, &breakdown->devices[id], windows);
    else
      memcpy(windows, results->job, sizeof results->job);
    for (enum window_kind kind = 0; kind < WINDOW_COUNT; kind++) {
      results->summed[kind].span_ns += windows[kind].span_ns;
      for (enum part part = 0; part < PART_COUNT; part++)
        results->summed[kind].parts_ns[part] += windows[kind].parts_ns[part];
    }
    for (enum part part = 0; part < PART_OUTSIDE; part++)
      results->busy_ns += windows[WINDOW_GPU].parts_ns[part];
  }
}
