// Untraced launches run after all traced work of their stream, so a kernel whose end they overwrite
// seems to last for longer than from its graph's start to the stream's last start in the window. A
// launch is suspect if its first kernel does, as in a graph of one kernel it always does, or if
// another does and is also far slower than the time before.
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

struct place {
  int64_t process, start_ns, id;
  int64_t cut_ns;
};

struct lane {
  struct place *window;
  int64_t correlation, graph_ns; // of the latest graph launch to start on this stream
  struct span running; // from the earliest suspect launch, until a start that would clear them all
};

struct mending {
  const struct tables *tables;
  size_t count;
  struct place *places;   // by process and start
  struct lane *lanes;     // by stream
  int64_t *latest_ns;     // the duration, by configuration
  struct hashmap awaited; // graph launches that no kernel has come of yet
  struct lane *latest;    // of the latest graph launch to start
  bool is_whole;
  struct writer *writer;
  int64_t left_out, latest_correlation;
};

static int compare_places(const void *left, const void *right) {
  const struct place *a = left, *b = right;
  return COMPARE(a->process, b->process) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->id, b->id);
}

static int64_t process_of(const struct mending *mending, int64_t stream) {
  return ((const struct stream *)tables_row(mending->tables, TABLE_STREAMS, stream))->process;
}

// The process's last window to start by then, or NULL.
static struct place *window_at(const struct mending *mending, int64_t stream, int64_t at_ns) {
  struct place key = {process_of(mending, stream), at_ns, INT64_MAX}, *low = mending->places;
  for (size_t left = mending->count, half; (half = left / 2); left -= half)
    if (compare_places(&low[half], &key) < 0) low += half;
  return low->process == key.process ? low : NULL;
}

// A process that dies does not say how many launches it has skipped.
static void close_lane(const struct mending *mending, struct lane *lane) {
  if (lane->window && lane->running.end_ns) {
    const struct traced_window *row = tables_row(mending->tables, TABLE_WINDOWS, lane->window->id);
    if (row->skipped_calls || !mending->is_whole)
      lane->window->cut_ns = MIN(lane->window->cut_ns, lane->running.start_ns);
  }
  *lane = (struct lane){0};
}

// Than the last launch of its configuration, which it now is.
static bool is_far_slower(struct mending *mending, const struct kernel_record *kernel) {
  int64_t *latest_ns = &mending->latest_ns[kernel->config], before_ns = *latest_ns;
  *latest_ns = kernel->end_ns - kernel->start_ns;
  return before_ns && (double)*latest_ns >= FAR_SLOWER * (double)before_ns;
}

// A graph's branches have streams of their own, but its launches queue on that of its first kernel.
static struct lane *lane_of(struct mending *mending, const struct kernel_record *kernel) {
  struct lane *own = &mending->lanes[kernel->stream], *latest = mending->latest;
  struct place *window = window_at(mending, kernel->stream, kernel->start_ns);
  if (window != own->window) close_lane(mending, own);
  own->window = window;
  bool is_branch = latest && latest->window == window && latest->correlation == kernel->correlation;
  return is_branch ? latest : own;
}

static bool inspect(void *context, enum record_kind kind, const void *record, struct error *error) {
  struct mending *mending = context;
  if (kind == RECORD_CALL) {
    const struct call_record *call = record;
    int64_t key[] = {call->process, call->correlation};
    return call->role != CALL_LAUNCH ||
           !is_graph_launch(tables_string(mending->tables, call->name)) ||
           hashmap_find(&mending->awaited, key, sizeof key) != UNKNOWN ||
           hashmap_add(&mending->awaited, key, sizeof key, 0) || FAIL_MEMORY(error);
  }
  const struct kernel_record *kernel = record;
  struct lane *lane = lane_of(mending, kernel);
  if (lane->running.end_ns <= kernel->start_ns) lane->running = (struct span){0};
  int64_t key[] = {process_of(mending, kernel->stream), kernel->correlation};
  bool is_first = hashmap_find(&mending->awaited, key, sizeof key) != UNKNOWN;
  if (is_first) {
    hashmap_remove(&mending->awaited, key, sizeof key);
    lane->correlation = kernel->correlation, lane->graph_ns = kernel->start_ns;
    mending->latest = lane;
  }
  bool follows = lane->correlation && kernel->correlation == lane->correlation;
  int64_t until_ns = lane->graph_ns + (kernel->end_ns - kernel->start_ns);
  bool is_slow = is_far_slower(mending, kernel);
  if (!is_first && !(follows && is_slow && until_ns > kernel->start_ns)) return true;
  if (!lane->running.end_ns) lane->running.start_ns = lane->graph_ns;
  lane->running.end_ns = MAX(lane->running.end_ns, until_ns);
  return true;
}

// What is cut off counts as skipped.
static bool keeps(void *context, enum record_kind kind, const void *record) {
  struct mending *mending = context;
  const struct kernel_record *kernel = record;
  const struct copy_record *copy = record;
  const struct span *span = record;
  if (kind > RECORD_COPY) return true;
  const struct place *window =
      window_at(mending, kind == RECORD_KERNEL ? kernel->stream : copy->stream, span->start_ns);
  if (!window || span->start_ns < window->cut_ns) return true;
  struct traced_window *row = writer_edit(mending->writer, TABLE_WINDOWS, window->id);
  row->end_ns = window->cut_ns;
  if (kind != RECORD_KERNEL) return false;
  if (kernel->correlation != mending->latest_correlation && row->calls &&
      row->skipped_calls < INT64_MAX)
    row->calls--, row->skipped_calls++;
  mending->latest_correlation = kernel->correlation;
  mending->left_out++;
  row->launches -= row->launches > 0;
  row->kernel_ns -= MIN(row->kernel_ns, span->end_ns - span->start_ns);
  return false;
}

// Where the clock has ended a window, it matters to nobody that it ends a launch earlier.
static void note_cuts(const struct mending *mending, const struct run *run) {
  char text[320];
  if (run->exit_status == UNKNOWN || has_mode(run, MODE_LIGHT)) return;
  snprintf(text, sizeof text,
           "%" PRId64
           " launches at the ends of windows are left out. CUPTI may spoil the times of a "
           "graph's last traced launch when it is launched again. A sync before cudaProfilerStop "
           "keeps that launch, unless the graph's first kernel is, or overlaps, its last.",
           mending->left_out);
  writer_note(mending->writer, NOTE_LOST, text);
}

static struct reader *cut(struct mending *mending, struct reader *reader, struct error *error) {
  struct run run = *(const struct run *)tables_row(mending->tables, TABLE_RUN, 0);
  struct sink sink;
  run.chunk_count = 0;
  bool sound = sink_open(&sink, &run, error);
  mending->writer = sink.writer;
  sound = sound && copy_trace(&sink, reader, 0, &(struct sieve){keeps, mending}, error);
  if (sound) note_cuts(mending, &run);
  return sink_close(&sink, sound, error);
}

static bool find_cuts(struct mending *mending, struct reader *reader, struct error *error) {
  const struct tables *tables = mending->tables;
  for (size_t id = 0; id < mending->count; id++) {
    const struct traced_window *row = tables_row(tables, TABLE_WINDOWS, (int64_t)id);
    mending->places[id] = (struct place){row->process, row->start_ns, (int64_t)id, UNCUT};
  }
  array_sort(mending->places, mending->count, sizeof(struct place), compare_places);
  mending->is_whole = ((const struct run *)tables_row(tables, TABLE_RUN, 0))->finished;
  for (size_t id = 0; id < tables->of[TABLE_NOTES].count; id++)
    mending->is_whole &=
        ((const struct note *)tables_row(tables, TABLE_NOTES, (int64_t)id))->topic != NOTE_LOST;
  if (!reader_scan(reader, 1 << RECORD_KERNEL | 1 << RECORD_CALL, inspect, mending, error))
    return false;
  for (size_t id = 0; id < tables->of[TABLE_STREAMS].count; id++)
    close_lane(mending, &mending->lanes[id]);
  return true;
}

struct reader *mend_windows(struct reader *reader, struct error *error) {
  const struct tables *tables = reader ? reader_tables(reader) : NULL;
  if (!tables || !tables->of[TABLE_WINDOWS].count || !count_strings(tables, is_graph_launch))
    return reader;
  struct mending mending = {tables, tables->of[TABLE_WINDOWS].count,
                            calloc(tables->of[TABLE_WINDOWS].count, sizeof(struct place)),
                            calloc(tables->of[TABLE_STREAMS].count + 1, sizeof(struct lane)),
                            calloc(tables->of[TABLE_CONFIGS].count + 1, sizeof(int64_t))};
  bool sound = ((mending.places && mending.lanes && mending.latest_ns) || FAIL_MEMORY(error)) &&
               find_cuts(&mending, reader, error);
  struct reader *mended = sound ? reader : NULL;
  for (size_t i = 0; mended == reader && i < mending.count; i++)
    if (mending.places[i].cut_ns != UNCUT) mended = cut(&mending, reader, error);
  if (mended != reader) reader_free(reader);
  free(mending.places);
  free(mending.lanes);
  free(mending.latest_ns);
  hashmap_clear(&mending.awaited);
  return mended;
}
