// Stores imported events as records. The earliest time is known only at the end, so the first event
// is stored at the middle of the range that a trace allows, and the reader is later told where the
// run begins.
#include "analyzer/import/builder.h"

#include "analyzer/chips/chips.h"
#include "analyzer/import/api_roles.h"
#include "analyzer/model/results.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIDDLE_NS (TRACE_MAX_NS / 2)

bool builder_fail(struct builder *builder, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!builder->failed)
    vsnprintf(builder->error->text, sizeof builder->error->text, format, arguments);
  va_end(arguments);
  builder->failed = true;
  return false;
}

static int64_t checked(struct builder *builder, int64_t id) {
  if (id == UNKNOWN) builder_fail(builder, "out of memory");
  return MAX(id, 0);
}

bool builder_open(struct builder *builder, const char *program, const char *mode,
                  struct error *error) {
  *builder = (struct builder){.error = error, .first_ns = TRACE_MAX_NS};
  struct run run = {.program = program,
                    .finished = true,
                    .exit_status = UNKNOWN,
                    .mode = mode,
                    .rank = UNKNOWN,
                    .ranks = UNKNOWN};
  if (!temp_trace_open(&builder->trace, &run, error)) return false;
  builder_string(builder, ""); // String 0 is the domain of every imported range.
  return true;
}

int64_t builder_string(struct builder *builder, const char *text) {
  return checked(builder, writer_string(builder->trace.writer, text));
}

int64_t builder_process(struct builder *builder, int64_t key, int64_t pid) {
  int64_t id = hashmap_find(&builder->processes, &key, sizeof key);
  if (id != UNKNOWN) return id;
  id = writer_append(builder->trace.writer, TABLE_PROCESSES,
                     &(struct process){nullptr, MAX(pid, UNKNOWN), UNKNOWN, UNKNOWN, UNKNOWN});
  return checked(builder, id != UNKNOWN && hashmap_add(&builder->processes, &key, sizeof key, id)
                              ? id
                              : UNKNOWN);
}

struct device unknown_device(void) {
  struct device device;
  // All bits set is UNKNOWN in every integer column.
  memset(&device, 0xff, sizeof device);
  device.uuid = device.name = nullptr;
  return device;
}

int64_t builder_device(struct builder *builder, struct builder_device device) {
  for (size_t id = 0; id < builder->devices.count; id++)
    if (builder->devices.items[id].key == device.key) return (int64_t)id;
  if (builder->devices.count == MAX_TRACE_DEVICES)
    return builder_fail(builder, "it has more than %d GPUs, which is the limit", MAX_TRACE_DEVICES);
  struct device blank = unknown_device();
  int64_t id = writer_append(builder->trace.writer, TABLE_DEVICES, &blank);
  return checked(builder, id != UNKNOWN && ARRAY_PUSH(&builder->devices, device) ? id : UNKNOWN);
}

int64_t builder_stream(struct builder *builder, struct stream stream) {
  stream.cuda_id &= INT64_MAX;
  return checked(builder,
                 writer_intern(builder->trace.writer, TABLE_STREAMS, &stream, sizeof stream));
}

// Converts a span to stored times, and widens the run to include it. Returns false if the span is
// invalid, as when CUPTI reports zeroes for times that it did not get.
static bool place(struct builder *builder, struct span *span) {
  if (span->end_ns < span->start_ns || (!span->start_ns && !span->end_ns)) return false;
  if (!builder->has_origin && ckd_sub(&builder->origin_ns, span->start_ns, MIDDLE_NS)) return false;
  builder->has_origin = true;
  if (ckd_sub(&span->start_ns, span->start_ns, builder->origin_ns) ||
      ckd_sub(&span->end_ns, span->end_ns, builder->origin_ns) || span->start_ns < 0 ||
      span->end_ns >= TRACE_MAX_NS)
    return false;
  builder->first_ns = MIN(builder->first_ns, span->start_ns);
  builder->trace.end_ns = MAX(builder->trace.end_ns, span->end_ns);
  return true;
}

void builder_reach(struct builder *builder, int64_t at_ns) {
  if (builder->has_origin) place(builder, &(struct span){at_ns, at_ns ?: 1});
}

int compare_spans(const void *left, const void *right) {
  struct span a, b;
  memcpy(&a, left, sizeof a), memcpy(&b, right, sizeof b);
  return COMPARE(a.start_ns, b.start_ns) ?: COMPARE(b.end_ns, a.end_ns);
}

static void store_as_it_is(struct builder *builder, enum record_kind kind, const void *record) {
  bool stored;
  if (!builder->failed)
    builder->failed = !temp_trace_record(&builder->trace, kind, record, &stored, builder->error);
}

static void see_operation(struct builder *builder, struct span span, int64_t stream,
                          int64_t correlation) {
  const struct stream *row =
      tables_row(writer_tables(builder->trace.writer), TABLE_STREAMS, stream);
  if (!missing_work_see(&builder->missing_work, span, row->process, correlation))
    builder_fail(builder, "out of memory");
}

void builder_overhead(struct builder *builder, struct call_record record,
                      enum overhead_thread thread) {
  record.site = UNKNOWN;
  if (!builder->failed &&
      !overhead_add(&builder->overheads,
                    tables_string(writer_tables(builder->trace.writer), record.name), record,
                    thread))
    builder_fail(builder, "out of memory");
}

// Stores the profiler's overhead, and the waits for missing work, which make the trace incomplete.
static void store_pauses(struct builder *builder) {
  const struct imported_run run = {writer_tables(builder->trace.writer),
                                   builder->notable_calls.items,
                                   builder->notable_calls.count,
                                   builder->origin_ns,
                                   builder->first_ns,
                                   builder->trace.end_ns};
  struct overheads *overheads = &builder->overheads;
  struct missing_waits waits = {};
  if (!overheads_finish(overheads, &run) ||
      !missing_work_find(&builder->missing_work, &run, &waits))
    builder_fail(builder, "out of memory");
  for (size_t i = 0; i < overheads->pauses.count; i++)
    store_as_it_is(builder, RECORD_PAUSE, &overheads->pauses.items[i]);
  for (size_t i = 0; i < overheads->loads.count; i++)
    store_as_it_is(builder, RECORD_CALL, &overheads->loads.items[i]);
  for (size_t i = 0; i < waits.count; i++) store_as_it_is(builder, RECORD_PAUSE, &waits.items[i]);
  if (*waits.note) writer_note(builder->trace.writer, NOTE_LOST, waits.note);
  free(waits.items);
}

// Converts the record's times to stored times in place, and returns whether it was stored.
static bool store(struct builder *builder, enum record_kind kind, void *record) {
  struct span span;
  bool stored = false;
  if (builder->failed || !place(builder, memcpy(&span, record, sizeof span))) return false;
  builder->failed = !temp_trace_record(&builder->trace, kind, memcpy(record, &span, sizeof span),
                                       &stored, builder->error);
  return stored;
}

void builder_kernel(struct builder *builder, struct config config, struct kernel_record kernel) {
  struct writer *writer = builder->trace.writer;
  const size_t key_size = offsetof(struct config, launches);
  if (builder->failed) return;
  if ((kernel.config = writer_intern(writer, TABLE_CONFIGS, &config, key_size)) == UNKNOWN) {
    config = (struct config){config.device,
                             config.name,
                             .max_active_clusters = UNKNOWN,
                             .registers = UNKNOWN,
                             .local_bytes = UNKNOWN,
                             .carveout_percent = UNKNOWN};
    kernel.config = checked(builder, writer_intern(writer, TABLE_CONFIGS, &config, key_size));
  }
  kernel.correlation = MAX(kernel.correlation, 0);
  if (store(builder, RECORD_KERNEL, &kernel)) {
    see_operation(builder, (struct span){kernel.start_ns, kernel.end_ns}, kernel.stream,
                  kernel.correlation);
    return;
  }
  if (builder->failed) return;
  struct config *untimed = writer_edit(writer, TABLE_CONFIGS, kernel.config);
  untimed->launches++, untimed->untimed_launches++;
}

void builder_copy(struct builder *builder, struct copy_record copy) {
  copy.correlation = MAX(copy.correlation, 0), copy.bytes = MAX(copy.bytes, 0);
  if (store(builder, RECORD_COPY, &copy))
    see_operation(builder, (struct span){copy.start_ns, copy.end_ns}, copy.stream,
                  copy.correlation);
  else
    builder->unusable_operations++;
}

enum call_role builder_call(struct builder *builder, struct call_record call) {
  while (!builder->failed && builder->call_names.count <= (size_t)call.name)
    if (!ARRAY_PUSH(&builder->call_names, (struct call_name){}))
      builder_fail(builder, "out of memory");
  if (builder->failed) return CALL_OTHER;
  struct call_name *name = &builder->call_names.items[call.name];
  if (!name->is_known) {
    const char *text = tables_string(writer_tables(builder->trace.writer), call.name);
    *name = (struct call_name){true, is_graph_launch(text), (unsigned char)api_role_of(text)};
    builder->missing_work.streams_wait_for_host |= api_holds_stream(text);
  }
  call.role = name->role, call.thread &= INT64_MAX, call.correlation = MAX(call.correlation, 0);
  if (call.role != CALL_OTHER && store(builder, RECORD_CALL, &call) &&
      (name->launches_graph || call.end_ns - call.start_ns >= LONG_CALL_NS) &&
      !ARRAY_PUSH(&builder->notable_calls, call))
    builder_fail(builder, "out of memory");
  return name->role;
}

void builder_range(struct builder *builder, struct range_record range) {
  range.thread &= INT64_MAX;
  store(builder, RECORD_RANGE, &range);
}

void builder_describe(struct builder *builder, int64_t id, struct device device) {
  const struct layout *layout = &table_layouts[TABLE_DEVICES];
  struct writer *writer = builder->trace.writer;
  if (builder->failed) return;
  for (const struct column *invalid;
       (invalid = tables_invalid_column(writer_tables(writer), layout, &device));)
    *(int64_t *)((char *)&device + invalid->offset) = UNKNOWN;
  if (device.blocks_per_sm == UNKNOWN) device.blocks_per_sm = chip_of(&device)->blocks_per_sm;
  // From compute capability 8.0 on, the driver reserves 1 KiB of shared memory for each block.
  if (device.compute_major != UNKNOWN)
    device.reserved_shared_bytes_per_block = device.compute_major >= 8 ? 1024 : 0;
  if (!writer_replace(writer, TABLE_DEVICES, id, &device)) builder_fail(builder, "out of memory");
}

static int compare_devices(const void *left, const void *right) {
  const struct builder_device *a = left, *b = right;
  return COMPARE(a->number, b->number) ?: COMPARE(a->key, b->key);
}

// Devices got their ids in order of first use, and this renumbers them in the program's own order.
// No imported record refers to a device directly, so only tables need to change.
static void order_devices(struct builder *builder) {
  struct writer *writer = builder->trace.writer;
  const struct builder_device *known = builder->devices.items;
  const struct tables *tables = writer_tables(writer);
  struct device rows[MAX_TRACE_DEVICES];
  int64_t places[MAX_TRACE_DEVICES] = {};
  bool renumbered = false;
  for (size_t id = 0; id < builder->devices.count; id++) {
    for (size_t other = 0; other < builder->devices.count; other++)
      places[id] += compare_devices(&known[other], &known[id]) < 0;
    rows[id] = *(struct device *)tables_row(tables, TABLE_DEVICES, (int64_t)id);
    renumbered |= places[id] != known[id].number;
  }
  for (size_t id = 0; id < builder->devices.count; id++)
    *(struct device *)writer_edit(writer, TABLE_DEVICES, places[id]) = rows[id];
  for (int64_t id = 0; id < (int64_t)tables->of[TABLE_STREAMS].count; id++) {
    struct stream *stream = writer_edit(writer, TABLE_STREAMS, id);
    stream->device = places[stream->device];
  }
  for (int64_t id = 0; id < (int64_t)tables->of[TABLE_CONFIGS].count; id++) {
    struct config *config = writer_edit(writer, TABLE_CONFIGS, id);
    config->device = places[config->device];
  }
  if (renumbered)
    writer_note(
        writer, NOTE_OTHER,
        "The GPUs in use are numbered from 0 here, in the order of the program's own numbers.");
}

static void conclude(struct builder *builder, const char *profiler, const char *advice) {
  struct writer *writer = builder->trace.writer;
  order_devices(builder);
  if (builder->diagnostics.blames_cuda)
    advice = "The trace has no GPU work. The profiler's own messages, which follow, give the "
             "likely cause.";
  writer_note(
      writer, NOTE_COUNTERS,
      !builder->devices.count
          ? advice
          : "This trace has no hardware counters, so it cannot tell what limits a kernel, unless "
            "its grid is too small or its operator's shapes put it near a peak. To measure that, "
            "run: gpucollect PROGRAM");
  diagnostics_write(&builder->diagnostics, profiler, writer);
  if (builder->unusable_operations)
    writer_note(writer, NOTE_LOST, "Some copies or sets have no valid times, and are left out.");
  array_sort(builder->notable_calls.items, builder->notable_calls.count, sizeof(struct call_record),
             compare_spans);
  store_pauses(builder);
}

struct reader *builder_close(struct builder *builder, const char *profiler, const char *advice) {
  if (!builder->failed) conclude(builder, profiler, advice);
  builder->trace.start_ns = MIN(builder->first_ns, builder->trace.end_ns);
  free(builder->devices.items);
  free(builder->call_names.items);
  free(builder->notable_calls.items);
  free(builder->overheads.pauses.items);
  free(builder->overheads.loads.items);
  free(builder->missing_work.stretches.items);
  hashmap_clear(&builder->processes);
  return temp_trace_close(&builder->trace, !builder->failed, builder->error);
}
