// A long sync during which no GPU runs anything proves little, because the call may be creating a
// context or waiting for a lock. It counts only if work was queued before it and has not started.
// A process numbers its calls in order, so correlation ids tell what was queued before what.
#include "analyzer/import/missing_work.h"

#include "analyzer/model/time.h"
#include "schema/base/hashmap.h"

#include <stdio.h>
#include <stdlib.h>

// The clocks of the host and the GPU can disagree by milliseconds, which looks like a late start.
enum { LATE_START_NS = 10000000 };
// Less than this share of the run is not worth making the trace incomplete.
#define NOTABLE_SHARE 0.05

static bool join(struct busy_stretch *into, const struct busy_stretch *other) {
  if (other->start_ns - into->end_ns >= LONG_CALL_NS ||
      into->start_ns - other->end_ns >= LONG_CALL_NS)
    return false;
  if ((COMPARE(other->start_ns, into->start_ns) ?: COMPARE(other->correlation, into->correlation)) <
      0) {
    into->start_ns = other->start_ns;
    into->process = other->process, into->correlation = other->correlation;
  }
  into->end_ns = MAX(into->end_ns, other->end_ns);
  into->newest_correlation = MAX(into->newest_correlation, other->newest_correlation);
  return true;
}

static void sort_and_join(struct missing_work *work) {
  struct busy_stretch *items = work->stretches.items;
  size_t kept = 0;
  array_sort(items, work->stretches.count, sizeof *items, compare_integers);
  for (size_t i = 0; i < work->stretches.count; i++)
    if (!kept || !join(&items[kept - 1], &items[i])) items[kept++] = items[i];
  work->stretches.count = kept;
}

// Operations mostly come in order, and extend the last stretch. The others are joined whenever the
// array is full, so its size follows the length of the run and not the number of operations.
bool missing_work_see(struct missing_work *work, struct span span, int64_t process,
                      int64_t correlation) {
  struct busy_stretch stretch = {span.start_ns, span.end_ns, process, correlation, correlation};
  if (work->stretches.count && join(&work->stretches.items[work->stretches.count - 1], &stretch))
    return true;
  bool is_full = work->stretches.count == work->stretches.capacity;
  if (is_full) sort_and_join(work);
  return (!is_full || ARRAY_RESERVE(&work->stretches, 2 * work->stretches.count)) &&
         ARRAY_PUSH(&work->stretches, stretch);
}

// A sweep over the notable calls and the gaps between stretches, both in order of time.
struct search {
  const struct imported_run *run;
  struct missing_waits *waits;
  bool oom;
  size_t next_call;
  int64_t newest_started; // the greatest correlation of the operations before this gap
  struct process_state {
    int64_t latest_graph;           // the correlation of its latest graph launch
    const struct call_record *wait; // of its syncs and copies so far, the one that ends last
  } *processes;
  struct hashmap call_ends; // from a process and a correlation to the end of that notable call
  int64_t waited_ns, waited_until_ns;
};

static void add_wait(struct search *search, const struct call_record *call, int64_t from_ns,
                     int64_t to_ns) {
  from_ns = MAX(from_ns, search->waited_until_ns);
  if (to_ns - from_ns < LONG_CALL_NS) return;
  if (!ARRAY_PUSH(search->waits, (struct pause_record){from_ns, to_ns, call->process, PAUSE_DRAIN}))
    search->oom = true;
  search->waited_ns += to_ns - from_ns;
  search->waited_until_ns = to_ns;
}

// Judges a sync or a copy call against the gap from `idle_ns` until `next` starts.
static void judge(struct search *search, const struct call_record *call, int64_t idle_ns,
                  const struct busy_stretch *next) {
  int64_t from_ns = MAX(call->start_ns, idle_ns), to_ns = MIN(call->end_ns, next->start_ns),
          graph = search->processes[call->process].latest_graph;
  if (next->process != call->process || next->correlation >= call->correlation) {
    // A graph was launched, and nothing of it has run.
    if (graph > search->newest_started && graph < call->correlation)
      add_wait(search, call, from_ns, to_ns);
    return;
  }
  // The next operation was queued before the call, and the call waits for it. It is no evidence if
  // it is the rest of a graph, which may have host nodes, or while its own launch has not returned.
  if (!next->correlation || next->correlation == search->newest_started ||
      next->start_ns > call->end_ns)
    return;
  int64_t queued_ns = hashmap_find(
      &search->call_ends, (int64_t[]){next->process, next->correlation}, sizeof(int64_t[2]));
  from_ns = MAX(from_ns, queued_ns);
  if (to_ns - from_ns >= LATE_START_NS) add_wait(search, call, from_ns, to_ns);
}

static void search_gap(struct search *search, int64_t idle_ns, const struct busy_stretch *next) {
  const struct tables *tables = search->run->tables;
  const struct call_record *calls = search->run->calls;
  if (next->process != UNKNOWN && search->processes[next->process].wait)
    judge(search, search->processes[next->process].wait, idle_ns, next);
  for (; search->next_call < search->run->call_count; search->next_call++) {
    const struct call_record *call = &calls[search->next_call];
    struct process_state *process = &search->processes[call->process];
    const int64_t key[] = {call->process, call->correlation};
    if (call->start_ns >= next->start_ns) break;
    if (call->end_ns - MAX(call->start_ns, idle_ns) >= LONG_CALL_NS &&
        hashmap_find(&search->call_ends, key, sizeof key) == UNKNOWN &&
        !hashmap_add(&search->call_ends, key, sizeof key, call->end_ns))
      search->oom = true;
    if (is_graph_launch(tables_string(tables, call->name)))
      process->latest_graph = call->correlation;
    if (call->role != CALL_SYNC && call->role != CALL_COPY) continue;
    if (!process->wait || call->end_ns > process->wait->end_ns) process->wait = call;
    judge(search, call, idle_ns, next);
  }
  hashmap_clear(&search->call_ends);
  search->newest_started = MAX(search->newest_started, next->newest_correlation);
}

static void report_waits(const struct search *search) {
  struct missing_waits *waits = search->waits;
  double waited_ns = (double)search->waited_ns;
  if (waited_ns < NOTABLE_SHARE * (double)(search->run->end_ns - search->run->first_ns))
    waits->count = 0;
  if (!waits->count) return;
  snprintf(waits->note, sizeof waits->note,
           "The host waits %.0f ms for GPU work that is not in the file: work from before the "
           "profiler started, a graph whose kernels it missed, or another process's work. That "
           "time is left out, as a pause. Synchronize before the profiler starts, and record "
           "with the GPU to yourself.",
           waited_ns / 1e6);
}

bool missing_work_find(struct missing_work *work, const struct imported_run *run,
                       struct missing_waits *waits) {
  if (work->streams_wait_for_host) return true;
  struct search search = {
      run, waits,
      .processes = calloc(run->tables->of[TABLE_PROCESSES].count + 1, sizeof *search.processes)};
  if (!search.processes) return false;
  sort_and_join(work);
  int64_t idle_ns = 0;
  for (size_t i = 0; i < work->stretches.count; i++) {
    search_gap(&search, idle_ns, &work->stretches.items[i]);
    idle_ns = work->stretches.items[i].end_ns;
  }
  search_gap(&search, idle_ns, &(struct busy_stretch){TRACE_MAX_NS, TRACE_MAX_NS, UNKNOWN});
  report_waits(&search);
  free(search.processes);
  return !search.oom;
}
