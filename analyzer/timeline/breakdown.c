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
  const struct timeline *timeline;
  struct sweep job, devices[MAX_TRACE_DEVICES]; // a lone device has no need of its own
  size_t device_count;
  int64_t end_ns, paused_ns;
  int marks;
  int64_t due_ns[MARK_COUNT + 1]; // of each mark, and then never
  uint64_t devices_of_process[];  // a bit for each that it uses
};

struct breakdown *breakdown_new(const struct timeline *timeline) {
  const struct tables *tables = timeline->catalog->tables;
  struct breakdown *breakdown =
      calloc(1, sizeof *breakdown + tables->of[TABLE_PROCESSES].count * sizeof(uint64_t));
  if (!breakdown) return NULL;
  breakdown->timeline = timeline;
  breakdown->device_count = timeline->catalog->gpus.count > 1 ? timeline->catalog->gpus.count : 0;
  breakdown->end_ns = timeline->capture->length_ns;
  breakdown->marks = timeline->steady->steps ? 0 : MARK_COUNT;
  breakdown->due_ns[STEADY_FROM] = timeline->steady->from_ns;
  breakdown->due_ns[STEADY_TO] = timeline->steady->to_ns;
  breakdown->due_ns[MARK_COUNT] = INT64_MAX;
  breakdown->job.amdahl.outside = timeline->range;
  for (size_t id = 0; id < breakdown->device_count; id++)
    breakdown->devices[id].amdahl.outside = timeline->range;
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

static void add_to(struct amdahl *amdahl, const struct event *event) {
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
  default: amdahl_read(amdahl, event->start_ns, false); amdahl->outside = !event->selected_open;
  }
}

const int64_t *breakdown_add(struct breakdown *breakdown, const struct event *event) {
  for (int64_t at_ns; event->start_ns > (at_ns = breakdown->due_ns[breakdown->marks]);
       breakdown->marks++) {
    mark(&breakdown->job, breakdown->marks, at_ns);
    for (size_t id = 0; id < breakdown->device_count; id++)
      mark(&breakdown->devices[id], breakdown->marks, at_ns);
  }
  breakdown->end_ns = MAX(breakdown->end_ns, event->end_ns);
  if (event->kind == EVENT_PAUSE)
    breakdown->paused_ns =
        MIN(breakdown->paused_ns + event->end_ns - event->start_ns, TRACE_MAX_NS);
  add_to(&breakdown->job.amdahl, event);
  for (size_t id = 0; id < breakdown->device_count; id++)
    if (is_operation(event)
            ? event->device == (int64_t)id
            : is_range_event(event) || breakdown->devices_of_process[event->process] >> id & 1)
      add_to(&breakdown->devices[id].amdahl, event);
  return breakdown->job.amdahl.total_ns;
}

static void conclude(const struct breakdown *breakdown, struct sweep *sweep,
                     struct interval intervals[INTERVAL_COUNT]) {
  if (breakdown->marks == STEADY_TO) mark(sweep, STEADY_TO, breakdown->timeline->steady->to_ns);
  amdahl_finish(&sweep->amdahl, breakdown->end_ns, intervals);
  intervals[INTERVAL_START_UP] =
      amdahl_interval((int64_t[PART_COUNT]){0}, sweep->marks_ns[STEADY_FROM]);
  intervals[INTERVAL_STEADY] =
      amdahl_interval(sweep->marks_ns[STEADY_FROM], sweep->marks_ns[STEADY_TO]);
}

bool breakdown_finish(struct breakdown *breakdown, struct time_breakdown *time) {
  size_t device_count = breakdown->timeline->catalog->gpus.count;
  if (!(time->devices = calloc(device_count + 1, sizeof *time->devices))) return false;
  time->primary = breakdown->timeline->steady->steps ? INTERVAL_STEADY : INTERVAL_PROCESS;
  time->paused_ns = breakdown->paused_ns;
  conclude(breakdown, &breakdown->job, time->job);
  if (!device_count) memcpy(time->summed, time->job, sizeof time->summed);
  for (size_t id = 0; id < device_count; id++) {
    struct interval *intervals = time->devices[id];
    if (breakdown->device_count)
      conclude(breakdown, &breakdown->devices[id], intervals);
    else
      memcpy(intervals, time->job, sizeof time->job);
    for (enum interval_kind kind = 0; kind < INTERVAL_COUNT; kind++) {
      time->summed[kind].span_ns += intervals[kind].span_ns;
      for (enum part part = 0; part < PART_COUNT; part++)
        time->summed[kind].parts_ns[part] += intervals[kind].parts_ns[part];
    }
  }
  return true;
}
