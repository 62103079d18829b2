// A pause is left out of every share and of the CI gate, so a wrong one could hide a regression.
// That is why only known names count, and a name that a later profiler adds is the program's time.
#include "analyzer/import/overhead.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

enum meaning {
  PROGRAMS_OWN,
  LOADING,
  HOLDS_CALLER, // This happens inside a CUDA call of the program, or before its first.
  HOLDS_THREAD  // This usually happens on a thread of the profiler's own.
};

// The parts cover the spellings of both profilers, and the first match decides. Nsight Systems
// lists the whole of the program's calls to dlopen as overhead, since it intercepts them.
static enum meaning meaning_of(const char *name) {
  static const struct {
    const char *part;
    enum meaning meaning;
  } parts[] = {{"dlopen", PROGRAMS_OWN},
               {"module loading", LOADING},
               {"function loading", LOADING},
               {"compiler", LOADING},
               {"profiling initialization", HOLDS_CALLER},
               {"buffer request", HOLDS_CALLER},
               {"instrumentation", HOLDS_CALLER},
               {"resource", HOLDS_CALLER},
               {"buffer flush", HOLDS_THREAD},
               {"profiling data flush", HOLDS_THREAD},
               {"TLS allocation", HOLDS_THREAD},
               {"chunk allocation", HOLDS_THREAD}};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (strcasestr(name, parts[i].part)) return parts[i].meaning;
  return PROGRAMS_OWN;
}

bool overhead_add(struct overheads *overheads, const char *name, struct call_record record,
                  enum overhead_thread thread) {
  if (record.end_ns <= record.start_ns) return true;
  enum meaning meaning = meaning_of(name);
  bool holds = (meaning == HOLDS_CALLER && thread != THREAD_IN_BACKGROUND) ||
               (meaning == HOLDS_THREAD && thread == THREAD_QUEUES_WORK);
  struct pause_record pause = {record.start_ns, record.end_ns, record.process, PAUSE_SETUP};
  record.role = CALL_LOAD, record.thread &= INT64_MAX;
  return (!holds || ARRAY_PUSH(&overheads->pauses, pause)) &&
         (meaning != LOADING || ARRAY_PUSH(&overheads->loads, record));
}

// Converts a time of the file to a stored time, and moves it into the run. Overhead before the
// program's first event or after its last does not make the run longer.
static int64_t within_run(const struct imported_run *run, int64_t at_ns) {
  int64_t stored_ns;
  if (ckd_sub(&stored_ns, at_ns, run->origin_ns)) stored_ns = at_ns < 0 ? 0 : TRACE_MAX_NS;
  return MIN(MAX(stored_ns, run->first_ns), run->end_ns);
}

// Records nest, as instrumentation does within a flush, and each moment is stored only once.
static void keep_pauses(struct overheads *overheads, const struct imported_run *run,
                        int64_t *paused_until_ns) {
  size_t kept = 0;
  array_sort(overheads->pauses.items, overheads->pauses.count, sizeof(struct pause_record),
             compare_integers);
  for (size_t i = 0; i < overheads->pauses.count; i++) {
    struct pause_record pause = overheads->pauses.items[i];
    pause.start_ns = MAX(within_run(run, pause.start_ns), paused_until_ns[pause.process]);
    pause.end_ns = within_run(run, pause.end_ns);
    if (pause.end_ns <= pause.start_ns) continue;
    paused_until_ns[pause.process] = pause.end_ns;
    overheads->pauses.items[kept++] = pause;
  }
  overheads->pauses.count = kept;
}

// Loading mostly happens inside a launch, which then accounts for the time. It becomes a call of
// its own only where the file has no call for it. Short calls are not kept for this comparison, so
// short loading is ignored.
static void keep_loads(struct overheads *overheads, const struct imported_run *run,
                       int64_t *covered_until_ns) {
  size_t kept = 0;
  array_sort(overheads->loads.items, overheads->loads.count, sizeof(struct call_record),
             compare_integers);
  for (size_t i = 0, next = 0; i < overheads->loads.count; i++) {
    struct call_record load = overheads->loads.items[i];
    load.start_ns = within_run(run, load.start_ns);
    load.end_ns = within_run(run, load.end_ns);
    if (load.end_ns - load.start_ns < LONG_CALL_NS) continue;
    int64_t middle_ns = load.start_ns + (load.end_ns - load.start_ns) / 2;
    for (; next < run->call_count; next++) {
      const struct call_record *call = &run->calls[next];
      if (call->start_ns > middle_ns) break;
      covered_until_ns[call->process] = MAX(covered_until_ns[call->process], call->end_ns);
    }
    if (covered_until_ns[load.process] > middle_ns) continue;
    covered_until_ns[load.process] = load.end_ns;
    overheads->loads.items[kept++] = load;
  }
  overheads->loads.count = kept;
}

bool overheads_finish(struct overheads *overheads, const struct imported_run *run) {
  size_t processes = run->tables->of[TABLE_PROCESSES].count;
  int64_t *until_ns = calloc(2 * processes + 1, sizeof *until_ns);
  if (!until_ns) return false;
  keep_pauses(overheads, run, until_ns);
  keep_loads(overheads, run, until_ns + processes);
  free(until_ns);
  return true;
}
