// A pause is left out of every share and of the CI gate, so a wrong one could hide a regression.
// That is why only known names count, and a name that a later profiler adds is the program's time.
#include "analyzer/import/overhead.h"

#include "analyzer/import/builder.h"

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

void overhead_add(struct builder *builder, struct call_record record, enum overhead_thread thread) {
  if (builder->failed || record.end_ns <= record.start_ns) return;
  struct overheads *overheads = &builder->overheads;
  enum meaning meaning =
      meaning_of(tables_string(writer_tables(builder->trace.writer), record.name));
  bool holds = (meaning == HOLDS_CALLER && thread != THREAD_IN_BACKGROUND) ||
               (meaning == HOLDS_THREAD && thread == THREAD_QUEUES_WORK);
  struct pause_record pause = {record.start_ns, record.end_ns, record.process, PAUSE_SETUP};
  record.role = CALL_LOAD, record.thread &= INT64_MAX;
  if ((holds && !ARRAY_PUSH(&overheads->pauses, pause)) ||
      (meaning == LOADING && !ARRAY_PUSH(&overheads->loads, record)))
    builder_fail(builder, "out of memory");
}

// Converts a time of the file to a stored time, and moves it into the run. Overhead before the
// program's first event or after its last does not make the run longer.
static int64_t within_run(const struct builder *builder, int64_t at_ns) {
  int64_t stored_ns;
  if (__builtin_sub_overflow(at_ns, builder->origin_ns, &stored_ns))
    stored_ns = at_ns < 0 ? 0 : TRACE_MAX_NS;
  return MIN(MAX(stored_ns, builder->first_ns), builder->trace.end_ns);
}

// Records nest, as instrumentation does within a flush, and each moment is stored only once.
static void store_pauses(struct builder *builder, int64_t *paused_until_ns) {
  struct overheads *overheads = &builder->overheads;
  array_sort(overheads->pauses.items, overheads->pauses.count, sizeof(struct pause_record),
             compare_spans);
  for (size_t i = 0; i < overheads->pauses.count; i++) {
    struct pause_record pause = overheads->pauses.items[i];
    pause.start_ns = MAX(within_run(builder, pause.start_ns), paused_until_ns[pause.process]);
    pause.end_ns = within_run(builder, pause.end_ns);
    if (pause.end_ns <= pause.start_ns) continue;
    paused_until_ns[pause.process] = pause.end_ns;
    builder_store(builder, RECORD_PAUSE, &pause);
  }
}

// Loading mostly happens inside a launch, which then accounts for the time. It becomes a call of
// its own only where the file has no call for it. Short calls are not kept for this comparison, so
// short loading is ignored.
static void store_loads(struct builder *builder, int64_t *covered_until_ns) {
  struct overheads *overheads = &builder->overheads;
  array_sort(overheads->loads.items, overheads->loads.count, sizeof(struct call_record),
             compare_spans);
  for (size_t i = 0, next = 0; i < overheads->loads.count; i++) {
    struct call_record load = overheads->loads.items[i];
    load.start_ns = within_run(builder, load.start_ns);
    load.end_ns = within_run(builder, load.end_ns);
    if (load.end_ns - load.start_ns < LONG_CALL_NS) continue;
    int64_t middle_ns = load.start_ns + (load.end_ns - load.start_ns) / 2;
    for (; next < builder->notable_calls.count; next++) {
      const struct call_record *call = &builder->notable_calls.items[next];
      if (call->start_ns > middle_ns) break;
      covered_until_ns[call->process] = MAX(covered_until_ns[call->process], call->end_ns);
    }
    if (covered_until_ns[load.process] > middle_ns) continue;
    covered_until_ns[load.process] = load.end_ns;
    builder_store(builder, RECORD_CALL, &load);
  }
}

void overheads_finish(struct builder *builder) {
  size_t processes = writer_tables(builder->trace.writer)->of[TABLE_PROCESSES].count;
  int64_t *until_ns = calloc(2 * processes + 1, sizeof *until_ns);
  if (until_ns) {
    store_pauses(builder, until_ns);
    store_loads(builder, until_ns + processes);
  } else {
    builder_fail(builder, "out of memory");
  }
  free(until_ns);
}
