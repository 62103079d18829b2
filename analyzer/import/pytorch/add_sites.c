// A call's stack and operator are the spans that enclose it on its thread.
#include "analyzer/import/pytorch/add_sites.h"

#include "analyzer/import/copy.h"
#include "schema/frames.h"
#include "schema/tensor_types.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

// The host's work between two calls is sampled this often, but no more than so many times.
enum { SAMPLE_EVERY_NS = 100000, MOST_SAMPLES = 32, MAX_DEPTH = 1024 };
// A frame has not been looked for yet.
enum { NOT_ADDED = -2 };

#define FIRST_LINES                                                                                \
  "PyTorch's profiler records the line at which each Python function begins, so those are the "    \
  "lines here, and not the lines of the calls."

struct adding {
  const struct host_spans *spans;
  const struct tables *tables; // of the first pass
  struct temp_trace trace;
  int64_t origin_ns;
  struct hashmap frames;   // from a caller and a span's name, or from a stack's text, to a frame
  struct hashmap forwards; // from a sequence number to the operator that made the node
  struct hashmap calls;    // from a correlation id to a site
  int64_t *python_frames;  // for each Python call
  int64_t python_thread, idle_since_ns; // that last queued work, and when the latest call ended
  bool failed;
};

static void remember(struct adding *adding, struct hashmap *map, const void *key, size_t size,
                     int64_t value) {
  hashmap_remove(map, key, size);
  adding->failed |= !hashmap_add(map, key, size, value);
}

// The text reads "folder/file.py(12): function", and ends at `end`.
static int64_t add_frame(struct adding *adding, int64_t caller, const char *text, const char *end) {
  const char *close = memmem(text, (size_t)(end - text), "): ", 3),
             *open = close ? memrchr(text, '(', (size_t)(close - text)) : nullptr;
  if (!open) return caller;
  char path[PATH_MAX], function[NAME_MAX];
  snprintf(path, sizeof path, "%.*s", (int)(open - text), text);
  snprintf(function, sizeof function, "%.*s", (int)(end - close - 3), close + 3);
  struct writer *writer = adding->trace.writer;
  return frames_add(writer, caller, frames_shorten(path, nullptr), writer_string(writer, function),
                    strtoll(open + 1, nullptr, 10));
}

// The text is one frame, or several from the innermost on, with semicolons between them.
static int64_t add_frames(struct adding *adding, int64_t caller, int64_t string) {
  const int64_t key[] = {caller, string};
  int64_t frame = hashmap_find(&adding->frames, key, sizeof key);
  if (frame != UNKNOWN) return frame;
  const char *text = tables_string(adding->tables, string);
  frame = caller;
  for (const char *end = text + strlen(text); end > text;) {
    const char *semicolon = memrchr(text, ';', (size_t)(end - text));
    frame = add_frame(adding, frame, semicolon ? semicolon + 1 : text, end);
    end = semicolon ?: text;
  }
  remember(adding, &adding->frames, key, sizeof key, frame);
  return frame;
}

static int64_t python_frame(struct adding *adding, int64_t thread, int64_t at_ns) {
  const struct span_list *python = &adding->spans->python;
  int32_t at = span_list_find(python, thread, at_ns), missing[MAX_DEPTH];
  size_t count = 0;
  for (; at != UNKNOWN && adding->python_frames[at] == NOT_ADDED && count < MAX_DEPTH;
       at = python->items[at].parent)
    missing[count++] = at;
  int64_t frame = at == UNKNOWN ? UNKNOWN : MAX(adding->python_frames[at], UNKNOWN);
  while (count--)
    frame = adding->python_frames[missing[count]] =
        add_frames(adding, frame, python->items[missing[count]].name);
  return frame;
}

// What encloses a time on a thread.
struct enclosing {
  const struct host_span *innermost_operator, *with_stack, *node;
};

static struct enclosing find_enclosing(const struct adding *adding, int32_t at) {
  struct enclosing found = {};
  const struct host_span *operators = adding->spans->operators.items;
  for (int depth = 0; at != UNKNOWN && depth < MAX_DEPTH; at = operators[at].parent, depth++) {
    const struct host_span *span = &operators[at];
    if (!found.innermost_operator && is_operator_name(tables_string(adding->tables, span->name)))
      found.innermost_operator = span;
    if (!found.with_stack && span->stack != UNKNOWN) found.with_stack = span;
    if (!found.node && span->is_backward) found.node = span;
  }
  return found;
}

static int64_t frame_at(struct adding *adding, struct enclosing around, int64_t thread,
                        int64_t at_ns) {
  return around.with_stack ? add_frames(adding, UNKNOWN, around.with_stack->stack)
                           : python_frame(adding, thread, at_ns);
}

static int64_t copy_string(struct adding *adding, int64_t id) {
  return id == UNKNOWN ? UNKNOWN
                       : writer_string(adding->trace.writer, tables_string(adding->tables, id));
}

static int64_t add_site(struct adding *adding, struct site site) {
  return site.frame == UNKNOWN && site.operator_name == UNKNOWN
             ? UNKNOWN
             : writer_intern(adding->trace.writer, TABLE_SITES, &site, sizeof site);
}

static int64_t site_of(struct adding *adding, const struct call_record *call) {
  const struct span_list *operators = &adding->spans->operators;
  int64_t at_ns = call->start_ns + adding->origin_ns;
  struct enclosing around = find_enclosing(adding, span_list_find(operators, call->thread, at_ns));
  struct site site = {UNKNOWN, UNKNOWN, UNKNOWN, .backward = around.node != nullptr};
  int64_t forward = around.node
                        ? hashmap_find(&adding->forwards, &around.node->sequence, sizeof(int64_t))
                        : UNKNOWN;
  if (forward != UNKNOWN)
    site.frame = frame_at(adding, find_enclosing(adding, (int32_t)forward),
                          operators->items[forward].thread, operators->items[forward].start_ns);
  else if ((site.frame = frame_at(adding, around, call->thread, at_ns)) == UNKNOWN)
    site.frame = python_frame(adding, adding->python_thread, at_ns);
  else if (call->role <= CALL_COPY)
    adding->python_thread = call->thread;
  if (around.innermost_operator && call->role == CALL_LAUNCH) {
    site.operator_name = copy_string(adding, around.innermost_operator->name);
    site.inputs = copy_string(adding, around.innermost_operator->inputs);
  }
  return add_site(adding, site);
}

static bool add_host_samples(struct adding *adding, int64_t until_ns, struct error *error) {
  int64_t every_ns = MAX((until_ns - adding->idle_since_ns) / MOST_SAMPLES, SAMPLE_EVERY_NS);
  for (int64_t at_ns = adding->idle_since_ns + every_ns; at_ns < until_ns; at_ns += every_ns) {
    struct site site = {python_frame(adding, adding->python_thread, at_ns + adding->origin_ns),
                        UNKNOWN, UNKNOWN};
    bool stored;
    if (!temp_trace_record(&adding->trace, RECORD_HOST_SAMPLE,
                           &(struct host_sample_record){at_ns, at_ns, 0, adding->python_thread,
                                                        add_site(adding, site)},
                           &stored, error))
      return false;
  }
  return true;
}

static bool edit(void *context, enum record_kind kind, void *record, struct error *error) {
  struct adding *adding = context;
  struct kernel_record *kernel = record;
  struct copy_record *copy = record;
  struct call_record *call = record;
  if (kind == RECORD_KERNEL)
    kernel->site = hashmap_find(&adding->calls, &kernel->correlation, sizeof(int64_t));
  if (kind == RECORD_COPY)
    copy->site = hashmap_find(&adding->calls, &copy->correlation, sizeof(int64_t));
  if (kind != RECORD_CALL) return true;
  call->site = site_of(adding, call);
  if (call->correlation && call->site != UNKNOWN && call->role <= CALL_COPY)
    remember(adding, &adding->calls, &call->correlation, sizeof(int64_t), call->site);
  bool added = !adding->spans->python.count || add_host_samples(adding, call->start_ns, error);
  adding->idle_since_ns = MAX(adding->idle_since_ns, call->end_ns);
  return added && (!adding->failed || FAIL_MEMORY(error));
}

// Of the operators that have the same number, the last one makes the node.
static void list_forward_operators(struct adding *adding) {
  const struct span_list *operators = &adding->spans->operators;
  for (int32_t at = 0; at < (int32_t)operators->count; at++)
    if (operators->items[at].sequence >= 0 && !find_enclosing(adding, at).node)
      remember(adding, &adding->forwards, &operators->items[at].sequence, sizeof(int64_t), at);
}

struct reader *add_sites(struct reader *reader, struct host_spans *spans, int64_t origin_ns,
                         struct error *error) {
  if (!reader || !(spans->has_shapes || spans->has_stacks) ||
      !reader_tables(reader)->of[TABLE_STREAMS].count)
    return reader;
  span_list_nest(&spans->python);
  span_list_nest(&spans->operators);
  struct adding adding = {spans, reader_tables(reader), .origin_ns = origin_ns,
                          .python_frames = calloc(spans->python.count + 1, sizeof(int64_t)),
                          UNKNOWN};
  for (size_t i = 0; adding.python_frames && i < spans->python.count; i++)
    adding.python_frames[i] = NOT_ADDED;
  list_forward_operators(&adding);
  struct run run = *(const struct run *)tables_row(adding.tables, TABLE_RUN, 0);
  run.chunk_count = 0;
  bool added =
      ((adding.python_frames && !adding.failed) || FAIL_MEMORY(error)) &&
      temp_trace_open(&adding.trace, &run, error) &&
      copy_trace(&adding.trace, reader, 0, &(struct record_filter){nullptr, &adding, edit}, error);
  if (added && spans->python.count) writer_note(adding.trace.writer, NOTE_OTHER, FIRST_LINES);
  free(adding.python_frames);
  hashmap_clear(&adding.frames);
  hashmap_clear(&adding.forwards);
  hashmap_clear(&adding.calls);
  reader_free(reader);
  return temp_trace_close(&adding.trace, added, error);
}
