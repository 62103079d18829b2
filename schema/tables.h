// The plain tables of a trace, which are all those in schema.sql but `chunks`. Each has a struct
// for its rows, and a layout from which its SQL, checksum and range checks are derived.
#ifndef SCHEMA_TABLES_H
#define SCHEMA_TABLES_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

// The value of an integer that is not known. It is stored as NULL.
#define UNKNOWN (-1)

// Every time lies in [0, TRACE_MAX_NS), about 104 days, and so is exact as a double.
#define TRACE_MAX_NS (INT64_C(1) << 53)
// Every size and limit of a device or a launch is at most this, so their products cannot overflow.
#define TRACE_MAX_SIZE INT32_MAX
#define TRACE_MAX_TEXT_BYTES 65536
// The most PM samples that a trace may hold, because an analysis keeps them all in memory.
#define TRACE_MAX_SAMPLES (1 << 23)

enum table {
  TABLE_RUN,
  TABLE_STRINGS,
  TABLE_DEVICES,
  TABLE_PROCESSES,
  TABLE_STREAMS,
  TABLE_CONFIGS,
  TABLE_STALLS,
  TABLE_NOTES,
  TABLE_LINES,
  TABLE_REPLAYS,
  TABLE_WINDOWS,
  TABLE_FRAMES,
  TABLE_SITES,
  TABLE_COUNT,
  TABLE_FIRST_OF_FORMAT_4 = TABLE_FRAMES
};

// The values of a run's mode.
#define MODE_DEFAULT "default"
#define MODE_DEEP "deep"
#define MODE_LIGHT "light"
#define MODE_TIMELINE_ONLY "timeline-only"
#define MODE_PYTORCH "pytorch" // imported from PyTorch's profiler
#define MODE_NSYS "nsys"       // imported from Nsight Systems
#define MODE_MIXED "mixed"     // a job whose ranks were recorded in different modes

enum note_topic {
  NOTE_LOST,     // records are missing, so the trace is incomplete
  NOTE_COUNTERS, // why PM samples are missing
  NOTE_STALLS,   // why PC samples are missing
  NOTE_OTHER,
  NOTE_REPLAY, // why launches were not replayed
  NOTE_TOPIC_COUNT
};

// Whose code a frame of a host stack runs.
enum code_kind {
  CODE_OWN,
  CODE_PACKAGE,   // an installed package that is built on a framework
  CODE_FRAMEWORK, // a GPU framework or library, code that one has generated, or the language's
                  // runtime
  CODE_KIND_COUNT
};

// Each macro lists a table's columns as TEXT(name), NUMBER(name, least, most) or ID(name, the table
// that it refers to). A number whose least value is UNKNOWN may be NULL, and so may an id that has
// UNKNOWN as a third argument. docs/reference/trace-format.md explains the columns.
// clang-format off
#define RUN_COLUMNS(TEXT, NUMBER, ID) \
  TEXT(title) TEXT(program) TEXT(arguments) TEXT(collector_version) \
  NUMBER(epoch_ns, 0, INT64_MAX) NUMBER(end_ns, 0, TRACE_MAX_NS) NUMBER(finished, 0, 1) \
  NUMBER(exit_status, UNKNOWN, 255) NUMBER(chunk_count, 0, INT64_MAX) TEXT(mode) \
  NUMBER(rank, UNKNOWN, TRACE_MAX_SIZE) NUMBER(ranks, UNKNOWN, TRACE_MAX_SIZE)
#define STRING_COLUMNS(TEXT, NUMBER, ID) TEXT(text)
#define LIMIT_COLUMNS(TEXT, NUMBER, ID) \
  NUMBER(compute_major, UNKNOWN, 99) NUMBER(compute_minor, UNKNOWN, 99) \
  NUMBER(sm_count, UNKNOWN, 65536) NUMBER(warp_size, UNKNOWN, 1024) \
  NUMBER(threads_per_sm, UNKNOWN, TRACE_MAX_SIZE) NUMBER(blocks_per_sm, UNKNOWN, 65536) \
  NUMBER(registers_per_sm, UNKNOWN, TRACE_MAX_SIZE) \
  NUMBER(shared_bytes_per_sm, UNKNOWN, TRACE_MAX_SIZE) \
  NUMBER(reserved_shared_bytes_per_block, UNKNOWN, TRACE_MAX_SIZE) \
  NUMBER(l2_bytes, UNKNOWN, TRACE_MAX_SIZE) NUMBER(sm_clock_khz, UNKNOWN, TRACE_MAX_SIZE) \
  NUMBER(memory_clock_khz, UNKNOWN, TRACE_MAX_SIZE) \
  NUMBER(memory_bus_bits, UNKNOWN, TRACE_MAX_SIZE) NUMBER(memory_bytes, UNKNOWN, INT64_MAX)
#define DEVICE_COLUMNS(TEXT, NUMBER, ID) TEXT(uuid) TEXT(name) LIMIT_COLUMNS(TEXT, NUMBER, ID) \
  NUMBER(watched_ns, UNKNOWN, TRACE_MAX_NS) NUMBER(power_throttled_ns, UNKNOWN, TRACE_MAX_NS) \
  NUMBER(heat_throttled_ns, UNKNOWN, TRACE_MAX_NS)
#define PROCESS_COLUMNS(TEXT, NUMBER, ID) \
  TEXT(name) NUMBER(pid, UNKNOWN, INT64_MAX) NUMBER(cupti_version, UNKNOWN, TRACE_MAX_SIZE) \
  NUMBER(driver_version, UNKNOWN, TRACE_MAX_SIZE) NUMBER(rank, UNKNOWN, TRACE_MAX_SIZE)
#define STREAM_COLUMNS(TEXT, NUMBER, ID) \
  ID(process, TABLE_PROCESSES) ID(device, TABLE_DEVICES) NUMBER(cuda_id, 0, INT64_MAX)
#define CONFIG_COLUMNS(TEXT, NUMBER, ID) \
  ID(device, TABLE_DEVICES) ID(name, TABLE_STRINGS) \
  NUMBER(grid_x, 0, TRACE_MAX_SIZE) NUMBER(grid_y, 0, 65535) NUMBER(grid_z, 0, 65535) \
  NUMBER(block_x, 0, 65535) NUMBER(block_y, 0, 65535) NUMBER(block_z, 0, 65535) \
  NUMBER(cluster_blocks, 0, 65535) NUMBER(max_active_clusters, UNKNOWN, TRACE_MAX_SIZE) \
  NUMBER(registers, UNKNOWN, 65535) NUMBER(static_shared_bytes, 0, TRACE_MAX_SIZE) \
  NUMBER(dynamic_shared_bytes, 0, TRACE_MAX_SIZE) NUMBER(local_bytes, UNKNOWN, INT64_MAX) \
  NUMBER(carveout_percent, UNKNOWN, 100) NUMBER(launches, 0, INT64_C(1) << 40) \
  NUMBER(untimed_launches, 0, INT64_C(1) << 40) NUMBER(total_ns, 0, INT64_MAX)
#define STALL_COLUMNS(TEXT, NUMBER, ID) \
  ID(device, TABLE_DEVICES) ID(function, TABLE_STRINGS) ID(reason, TABLE_STRINGS) \
  NUMBER(samples, 0, INT64_MAX)
#define NOTE_COLUMNS(TEXT, NUMBER, ID) TEXT(text) NUMBER(topic, 0, NOTE_TOPIC_COUNT - 1)
#define LINE_COLUMNS(TEXT, NUMBER, ID) \
  ID(device, TABLE_DEVICES) ID(function, TABLE_STRINGS) ID(file, TABLE_STRINGS) \
  NUMBER(line, 1, UINT32_MAX) ID(reason, TABLE_STRINGS) NUMBER(samples, 0, INT64_MAX)
#define REPLAY_COLUMNS(TEXT, NUMBER, ID) \
  ID(config, TABLE_CONFIGS) ID(metric, TABLE_STRINGS) NUMBER(value, 0, INT64_MAX)
#define WINDOW_COLUMNS(TEXT, NUMBER, ID) \
  ID(process, TABLE_PROCESSES) NUMBER(start_ns, 0, TRACE_MAX_NS) NUMBER(end_ns, 0, TRACE_MAX_NS) \
  NUMBER(calls, 0, INT64_MAX) NUMBER(skipped_calls, 0, INT64_MAX) NUMBER(launches, 0, INT64_MAX) \
  NUMBER(kernel_ns, 0, INT64_MAX) NUMBER(novel, 0, 1)
#define FRAME_COLUMNS(TEXT, NUMBER, ID) \
  ID(caller, TABLE_FRAMES, UNKNOWN) ID(file, TABLE_STRINGS) ID(function, TABLE_STRINGS) \
  NUMBER(line, UNKNOWN, UINT32_MAX) NUMBER(kind, 0, CODE_KIND_COUNT - 1)
#define SITE_COLUMNS(TEXT, NUMBER, ID) \
  ID(frame, TABLE_FRAMES, UNKNOWN) ID(operator_name, TABLE_STRINGS, UNKNOWN) \
  ID(inputs, TABLE_STRINGS, UNKNOWN) NUMBER(inferred, 0, 1) NUMBER(backward, 0, 1)

#define MEMBER_TEXT(name) const char *name;
#define MEMBER_INTEGER(name, ...) int64_t name;
#define MEMBERS(COLUMNS) COLUMNS(MEMBER_TEXT, MEMBER_INTEGER, MEMBER_INTEGER)

struct run { MEMBERS(RUN_COLUMNS) };
struct string { MEMBERS(STRING_COLUMNS) };
struct device { MEMBERS(DEVICE_COLUMNS) };
struct process { MEMBERS(PROCESS_COLUMNS) };
struct stream { MEMBERS(STREAM_COLUMNS) };
struct config { MEMBERS(CONFIG_COLUMNS) };
struct stall { MEMBERS(STALL_COLUMNS) };
struct note { MEMBERS(NOTE_COLUMNS) };
struct line { MEMBERS(LINE_COLUMNS) };
struct replay { MEMBERS(REPLAY_COLUMNS) };
struct traced_window { MEMBERS(WINDOW_COLUMNS) };
struct frame { MEMBERS(FRAME_COLUMNS) };
struct site { MEMBERS(SITE_COLUMNS) };
// clang-format on

// This is large enough for a row of any table.
union row {
  struct run run;
  struct device device;
  struct config config;
  struct traced_window window;
};

struct column {
  const char *name;
  size_t offset;
  enum { COLUMN_TEXT, COLUMN_NUMBER, COLUMN_ID } type;
  enum table target;   // the table that an id refers to
  int64_t least, most; // the valid range of a number; an id has only a `least`
};

struct layout {
  const char *name;
  size_t size, column_count;
  const struct column *columns;
};

// COLUMNS_OF turns a list of columns into `struct column` initializers. First define ROW as the tag
// of the struct that they describe.
#define COLUMN_OF_TEXT(member) {#member, offsetof(struct ROW, member), .type = COLUMN_TEXT},
#define COLUMN_OF_NUMBER(member, low, high)                                                        \
  {#member, offsetof(struct ROW, member), COLUMN_NUMBER, .least = (low), .most = (high)},
#define COLUMN_OF_ID(member, ...) {#member, offsetof(struct ROW, member), COLUMN_ID, __VA_ARGS__},
#define COLUMNS_OF(COLUMNS) COLUMNS(COLUMN_OF_TEXT, COLUMN_OF_NUMBER, COLUMN_OF_ID)

extern const struct layout table_layouts[TABLE_COUNT];

// All plain tables of one trace, in memory. They own their text. A zeroed struct is empty.
struct tables {
  struct rows {
    char *items;
    size_t count, capacity;
  } of[TABLE_COUNT];
};

// The id must be valid, and the pointer lasts until the table next grows.
static inline void *tables_row(const struct tables *tables, enum table table, int64_t id) {
  return tables->of[table].items + (size_t)id * table_layouts[table].size;
}
// Returns the text of a valid string id. NULL text reads as "".
const char *tables_string(const struct tables *tables, int64_t id);
// Both store a copy of the row and its text, which is cut at TRACE_MAX_TEXT_BYTES. They return
// false when memory runs out.
bool tables_append(struct tables *tables, enum table table, const void *row);
bool tables_replace(struct tables *tables, enum table table, int64_t id, const void *row);
void tables_free(struct tables *tables);

// Returns the first column of `row` whose value is out of range, or nullptr if all are valid.
const struct column *tables_invalid_column(const struct tables *tables, const struct layout *layout,
                                           const void *row);

bool has_mode(const struct run *run, const char *mode);
bool is_imported(const struct run *run);
// DRAM transfers data on both edges of its clock. The result is NaN unless both figures are known.
static inline double peak_dram_gb_per_s(int64_t clock_khz, int64_t bus_bits) {
  return clock_khz > 0 && bus_bits > 0 ? 2e3 * (double)clock_khz * (double)bus_bits / 8 / 1e9 : NAN;
}
static inline int64_t config_blocks(const struct config *config) {
  return config->grid_x * config->grid_y * config->grid_z;
}

// Whether two GPUs have the same name and the same number of SMs.
bool same_model(const struct device *a, const struct device *b);

static inline int64_t column_integer(const struct column *column, const void *row) {
  return *(const int64_t *)((const char *)row + column->offset);
}

static inline const char *column_text(const struct column *column, const void *row) {
  return *(const char *const *)((const char *)row + column->offset);
}

#endif
