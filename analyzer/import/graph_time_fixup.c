// Finds graph launches whose end times may have been overwritten, and cuts each capture window
// before them.
//
// Untraced launches run after all traced work on their stream. So a kernel whose end they overwrite
// appears to last longer than the time from its graph's start to the last kernel start on that
// stream in the window. A graph launch is suspect if its first kernel lasts that long, which is
// always so in a graph of one kernel. It is also suspect if a later kernel lasts that long and is
// far slower than the previous launch of the same config.
#include "analyzer/import/graph_time_fixup.h"

#include "analyzer/import/copy.h"
#include "analyzer/model/results.h"
#include "schema/base/hashmap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNCUT INT64_MAX
#define FAR_SLOWER 1.5 // An overwritten end at least doubles a kernel's time.

// A capture window, and the time from which its GPU work is dropped, or UNCUT.
struct window_cut {
  int64_t process, start_ns, id;
  int64_t cut_ns;
};

struct stream_state {
  struct window_cut *window;
  int64_t correlation, graph_ns; // the id and start of the latest graph launch on this stream
  // From the start of the earliest suspect launch to the time at which a kernel start on this
  // stream would clear all suspects. It is zero if there are none.
  struct span suspect;
};

struct fixup {
  const struct tables *tables;
  size_t count;
  struct window_cut *windows;   // sorted by process and start
  struct stream_state *streams; // by stream id
  int64_t *latest_ns;           // the latest kernel duration, by launch config
  struct hashmap awaited;       // graph launch calls whose first kernel has not been seen
  struct stream_state *latest;  // the stream of the latest graph launch to start
  bool is_complete;
  struct writer *writer;
  int64_t left_out, latest_correlation;
};

static int compare_windows(const void *left, const void *right) {
  const struct window_cut *a = left, *b = right;
  return COMPARE(a->process, b->process) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->id, b->id);
}

static int64_t process_of(const struct fixup *fixup, int64_t stream) {
  return ((const struct stream *)tables_row(fixup->tables, TABLE_STREAMS, stream))->process;
}

// Returns the last capture window of the stream's process that starts by `at_ns`. If none has
// started, it returns the process's first window or nullptr.
static struct window_cut *window_at(const struct fixup *fixup, int64_t stream, int64_t at_ns) {
  struct window_cut key = {process_of(fixup, stream), at_ns, INT64_MAX}, *low = fixup->windows;
  for (size_t left = fixup->count, half; (half = left / 2); left -= half)
    if (compare_windows(&low[half], &key) < 0) low += half;
  return low->process == key.process ? low : nullptr;
}

// Cuts the stream's window if a launch is still suspect and untraced launches may have followed. A
// process that dies does not report its skipped launches, so an incomplete trace is assumed to have
// some.
static void finish_window(const struct fixup *fixup, struct stream_state *state) {
  if (state->window && state->suspect.end_ns) {
    const struct traced_window *row = tables_row(fixup->tables, TABLE_WINDOWS, state->window->id);
    if (row->skipped_calls || !fixup->is_complete)
      state->window->cut_ns = MIN(state->window->cut_ns, state->suspect.start_ns);
  }
  *state = (struct stream_state){};
}

// Compares a kernel with the previous launch of its config, and remembers it for the next.
static bool is_far_slower(struct fixup *fixup, const struct kernel_record *kernel) {
  int64_t *latest_ns = &fixup->latest_ns[kernel->config], before_ns = *latest_ns;
  *latest_ns = kernel->end_ns - kernel->start_ns;
  return before_ns && (double)*latest_ns >= FAR_SLOWER * (double)before_ns;
}

// The branches of a graph run on streams of their own, but its launches queue on the stream of its
// first kernel. This returns the state of that stream.
static struct stream_state *launch_stream_of(struct fixup *fixup,
                                             const struct kernel_record *kernel) {
  struct stream_state *own = &fixup->streams[kernel->stream], *latest = fixup->latest;
  struct window_cut *window = window_at(fixup, kernel->stream, kernel->start_ns);
  if (window != own->window) finish_window(fixup, own);
  own->window = window;
  bool is_branch = latest && latest->window == window && latest->correlation == kernel->correlation;
  return is_branch ? latest : own;
}

static bool inspect(void *context, enum record_kind kind, const void *record, struct error *error) {
  struct fixup *fixup = context;
  if (kind == RECORD_CALL) {
    const struct call_record *call = record;
    int64_t key[] = {call->process, call->correlation};
    return call->role != CALL_LAUNCH ||
           !is_graph_launch(tables_string(fixup->tables, call->name)) ||
           hashmap_find(&fixup->awaited, key, sizeof key) != UNKNOWN ||
           hashmap_add(&fixup->awaited, key, sizeof key, 0) || FAIL_MEMORY(error);
  }
  const struct kernel_record *kernel = record;
  struct stream_state *state = launch_stream_of(fixup, kernel);
  if (state->suspect.end_ns <= kernel->start_ns) state->suspect = (struct span){};
  int64_t key[] = {process_of(fixup, kernel->stream), kernel->correlation};
  bool is_first = hashmap_find(&fixup->awaited, key, sizeof key) != UNKNOWN;
  if (is_first) {
    hashmap_remove(&fixup->awaited, key, sizeof key);
    state->correlation = kernel->correlation, state->graph_ns = kernel->start_ns;
    fixup->latest = state;
  }
  bool follows = state->correlation && kernel->correlation == state->correlation;
  int64_t until_ns = state->graph_ns + (kernel->end_ns - kernel->start_ns);
  bool is_slow = is_far_slower(fixup, kernel);
  if (!is_first && !(follows && is_slow && until_ns > kernel->start_ns)) return true;
  if (!state->suspect.end_ns) state->suspect.start_ns = state->graph_ns;
  state->suspect.end_ns = MAX(state->suspect.end_ns, until_ns);
  return true;
}

// The filter that drops kernels and copies after a cut. Their launches then count as skipped calls.
static bool keeps(void *context, enum record_kind kind, const void *record) {
  struct fixup *fixup = context;
  const struct kernel_record *kernel = record;
  const struct copy_record *copy = record;
  const struct span *span = record;
  if (kind > RECORD_COPY) return true;
  const struct window_cut *window =
      window_at(fixup, kind == RECORD_KERNEL ? kernel->stream : copy->stream, span->start_ns);
  if (!window || span->start_ns < window->cut_ns) return true;
  struct traced_window *row = writer_edit(fixup->writer, TABLE_WINDOWS, window->id);
  row->end_ns = window->cut_ns;
  if (kind != RECORD_KERNEL) return false;
  if (kernel->correlation != fixup->latest_correlation && row->calls &&
      row->skipped_calls < INT64_MAX)
    row->calls--, row->skipped_calls++;
  fixup->latest_correlation = kernel->correlation;
  fixup->left_out++;
  row->launches -= row->launches > 0;
  row->kernel_ns -= MIN(row->kernel_ns, span->end_ns - span->start_ns);
  return false;
}

// There is no note where a timer ended the window, because it does not matter to the user that such
// a window ends one launch earlier.
static void note_cuts(const struct fixup *fixup, const struct run *run) {
  char text[320];
  if (run->exit_status == UNKNOWN || has_mode(run, MODE_LIGHT)) return;
  snprintf(text, sizeof text,
           "%" PRId64
           " launches at the ends of windows are left out. CUPTI may spoil the times of a "
           "graph's last traced launch when it is launched again. A sync before cudaProfilerStop "
           "keeps that launch, unless the graph's first kernel is, or overlaps, its last.",
           fixup->left_out);
  writer_note(fixup->writer, NOTE_LOST, text);
}

static struct reader *cut(struct fixup *fixup, struct reader *reader, struct error *error) {
  struct run run = *(const struct run *)tables_row(fixup->tables, TABLE_RUN, 0);
  struct temp_trace trace;
  run.chunk_count = 0;
  bool ok = temp_trace_open(&trace, &run, error);
  fixup->writer = trace.writer;
  ok = ok && copy_trace(&trace, reader, 0, &(struct record_filter){keeps, fixup}, error);
  if (ok) note_cuts(fixup, &run);
  return temp_trace_close(&trace, ok, error);
}

static bool find_cuts(struct fixup *fixup, struct reader *reader, struct error *error) {
  const struct tables *tables = fixup->tables;
  for (size_t id = 0; id < fixup->count; id++) {
    const struct traced_window *row = tables_row(tables, TABLE_WINDOWS, (int64_t)id);
    fixup->windows[id] = (struct window_cut){row->process, row->start_ns, (int64_t)id, UNCUT};
  }
  array_sort(fixup->windows, fixup->count, sizeof(struct window_cut), compare_windows);
  fixup->is_complete = ((const struct run *)tables_row(tables, TABLE_RUN, 0))->finished;
  for (size_t id = 0; id < tables->of[TABLE_NOTES].count; id++)
    fixup->is_complete &=
        ((const struct note *)tables_row(tables, TABLE_NOTES, (int64_t)id))->topic != NOTE_LOST;
  if (!reader_scan(reader, 1 << RECORD_KERNEL | 1 << RECORD_CALL, inspect, fixup, error))
    return false;
  for (size_t id = 0; id < tables->of[TABLE_STREAMS].count; id++)
    finish_window(fixup, &fixup->streams[id]);
  return true;
}

static bool has_graph_launch(const struct tables *tables) {
  for (size_t id = 0; id < tables->of[TABLE_STRINGS].count; id++)
    if (is_graph_launch(tables_string(tables, (int64_t)id))) return true;
  return false;
}

struct reader *fix_graph_times(struct reader *reader, struct error *error) {
  const struct tables *tables = reader ? reader_tables(reader) : nullptr;
  if (!tables || !tables->of[TABLE_WINDOWS].count || !has_graph_launch(tables)) return reader;
  struct fixup fixup = {tables, tables->of[TABLE_WINDOWS].count,
                        calloc(tables->of[TABLE_WINDOWS].count, sizeof(struct window_cut)),
                        calloc(tables->of[TABLE_STREAMS].count + 1, sizeof(struct stream_state)),
                        calloc(tables->of[TABLE_CONFIGS].count + 1, sizeof(int64_t))};
  bool ok = ((fixup.windows && fixup.streams && fixup.latest_ns) || FAIL_MEMORY(error)) &&
            find_cuts(&fixup, reader, error);
  struct reader *fixed = ok ? reader : nullptr;
  for (size_t i = 0; fixed == reader && i < fixup.count; i++)
    if (fixup.windows[i].cut_ns != UNCUT) fixed = cut(&fixup, reader, error);
  if (fixed != reader) reader_free(reader);
  free(fixup.windows);
  free(fixup.streams);
  free(fixup.latest_ns);
  hashmap_clear(&fixup.awaited);
  return fixed;
}
