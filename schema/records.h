// The records of a trace, which are too many for table rows and are stored in chunks. Each is a row
// of 64-bit integers that begins with a start and an end time.
//
// The values of these enums are stored in traces: add at the end, and never reorder. version.h says
// which additions need a new format number.
#ifndef SCHEMA_RECORDS_H
#define SCHEMA_RECORDS_H

#include "schema/tables.h"

enum record_kind {
  RECORD_KERNEL,
  RECORD_COPY,
  RECORD_CALL,
  RECORD_RANGE,
  RECORD_PAUSE,
  RECORD_SAMPLE,
  RECORD_SWITCH,
  RECORD_FAULT,
  RECORD_HOST_SAMPLE,
  RECORD_KIND_COUNT
};

enum copy_direction {
  COPY_OTHER,
  COPY_TO_DEVICE,
  COPY_TO_HOST,
  COPY_ON_DEVICE,
  COPY_TO_PEER,
  COPY_SET,
  COPY_WHOLE_GRAPH, // not a copy, but a CUDA graph whose nodes were not traced
  COPY_DIRECTION_COUNT
};

enum memory_kind {
  MEMORY_UNKNOWN,
  MEMORY_PAGEABLE,
  MEMORY_PINNED,
  MEMORY_DEVICE,
  MEMORY_MANAGED,
  MEMORY_KIND_COUNT
};

// What a CUDA API call does.
enum call_role {
  CALL_LAUNCH,
  CALL_COPY,
  CALL_SYNC,
  CALL_ALLOCATE,
  CALL_LOAD, // loading modules and libraries, or instantiating graphs
  CALL_CONTEXT,
  CALL_OTHER,
  CALL_ROLE_COUNT
};

// Why the collector held a thread of the profiled program.
enum pause_reason {
  PAUSE_SETUP,    // attaching to the process, or flushing at its exit
  PAUSE_COUNTERS, // waiting for a burst of PM sampling to begin
  PAUSE_DRAIN,    // waiting for the GPU to finish what is queued
  PAUSE_HANDOVER, // starting or stopping PC sampling
  PAUSE_REPLAY,
  PAUSE_REASON_COUNT
};

// The counters of a PM sample. Those before COUNTER_FIRST_AMOUNT are shares of their peak, in parts
// of SHARE_ONE, and the others are absolute amounts.
#define SHARE_ONE 10000
// clang-format off
#define COUNTERS(X, EXTRA) \
  X(EXTRA, SM_ACTIVE, sm_active) X(EXTRA, WARPS, warps) X(EXTRA, ISSUE, issue) \
  X(EXTRA, LANES, lanes) X(EXTRA, FP32, fp32) X(EXTRA, FP64, fp64) X(EXTRA, TENSOR, tensor) \
  X(EXTRA, SFU, sfu) X(EXTRA, INTEGER, integer) X(EXTRA, L1, l1) X(EXTRA, L2, l2) \
  X(EXTRA, DRAM, dram) X(EXTRA, READ_BYTES, dram_read_bytes) \
  X(EXTRA, WRITE_BYTES, dram_write_bytes) X(EXTRA, CYCLES, sm_cycles) X(EXTRA, BLOCKS, blocks) \
  X(EXTRA, MEMORY_INSTRUCTIONS, memory_instructions) X(EXTRA, WAVEFRONTS, l1_wavefronts) \
  X(EXTRA, WRITEBACKS, l1_writebacks) X(EXTRA, L2_REQUESTS, l2_requests) \
  X(EXTRA, L2_SECTORS, l2_sectors)

#define COUNTER_CONSTANT(unused, constant, name) COUNTER_##constant,
enum counter {
  COUNTERS(COUNTER_CONSTANT, )
  COUNTER_COUNT,
  COUNTER_FIRST_AMOUNT = COUNTER_READ_BYTES,
  // From this one on they show how memory is accessed. The samples of format 3 end before it.
  COUNTER_FIRST_ACCESS = COUNTER_MEMORY_INSTRUCTIONS
};

#define SPAN_COLUMNS(NUMBER) NUMBER(start_ns, 0, TRACE_MAX_NS) NUMBER(end_ns, 0, TRACE_MAX_NS)
#define SITE_COLUMN(ID) ID(site, TABLE_SITES, UNKNOWN)
#define KERNEL_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) \
  ID(config, TABLE_CONFIGS) ID(stream, TABLE_STREAMS) NUMBER(correlation, 0, INT64_MAX) \
  SITE_COLUMN(ID)
#define COPY_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) \
  ID(stream, TABLE_STREAMS) NUMBER(correlation, 0, INT64_MAX) NUMBER(bytes, 0, INT64_MAX) \
  NUMBER(direction, 0, COPY_DIRECTION_COUNT - 1) \
  NUMBER(from_memory, 0, MEMORY_KIND_COUNT - 1) NUMBER(to_memory, 0, MEMORY_KIND_COUNT - 1) \
  SITE_COLUMN(ID)
#define CALL_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) \
  ID(process, TABLE_PROCESSES) NUMBER(thread, 0, INT64_MAX) NUMBER(correlation, 0, INT64_MAX) \
  ID(name, TABLE_STRINGS) NUMBER(role, 0, CALL_ROLE_COUNT - 1) SITE_COLUMN(ID)
#define RANGE_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) \
  ID(process, TABLE_PROCESSES) NUMBER(thread, 0, INT64_MAX) ID(name, TABLE_STRINGS) \
  ID(domain, TABLE_STRINGS)
#define PAUSE_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) \
  ID(process, TABLE_PROCESSES) NUMBER(reason, 0, PAUSE_REASON_COUNT - 1)
#define HOST_SAMPLE_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) \
  ID(process, TABLE_PROCESSES) NUMBER(thread, 0, INT64_MAX) ID(site, TABLE_SITES)
#define DEVICE_SPAN_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) ID(device, TABLE_DEVICES)
#define COUNTER_COLUMN(NUMBER, constant, name) NUMBER(name, UNKNOWN, INT64_MAX)
#define SAMPLE_COLUMNS(TEXT, NUMBER, ID) SPAN_COLUMNS(NUMBER) \
  ID(device, TABLE_DEVICES) COUNTERS(COUNTER_COLUMN, NUMBER)

struct span { SPAN_COLUMNS(MEMBER_INTEGER) };
struct kernel_record { MEMBERS(KERNEL_COLUMNS) };
struct copy_record { MEMBERS(COPY_COLUMNS) };
struct call_record { MEMBERS(CALL_COLUMNS) };
struct range_record { MEMBERS(RANGE_COLUMNS) };
struct pause_record { MEMBERS(PAUSE_COLUMNS) };
struct switch_record { MEMBERS(DEVICE_SPAN_COLUMNS) }; // PM sampling was starting or stopping
struct fault_record { MEMBERS(DEVICE_SPAN_COLUMNS) };  // managed memory was being faulted in
struct host_sample_record { MEMBERS(HOST_SAMPLE_COLUMNS) }; // where the launching thread was
struct sample_record {
  int64_t start_ns, end_ns, device;
  union {
    struct { COUNTERS(COUNTER_COLUMN, MEMBER_INTEGER) };
    int64_t counters[COUNTER_COUNT];
  };
};
// clang-format on

enum { MAX_RECORD_COLUMNS = sizeof(struct sample_record) / sizeof(int64_t) };
extern const struct layout record_layouts[RECORD_KIND_COUNT];
// How many columns at the end of each kind of record format 3 lacks.
extern const size_t record_columns_since_format_4[RECORD_KIND_COUNT];

// Returns how much of [start_ns, end_ns) lies inside [from_ns, to_ns).
static inline int64_t overlap_ns(int64_t start_ns, int64_t end_ns, int64_t from_ns, int64_t to_ns) {
  int64_t first = start_ns > from_ns ? start_ns : from_ns, last = end_ns < to_ns ? end_ns : to_ns;
  return last > first ? last - first : 0;
}

// Adds an untrusted amount to a total without overflow. A negative amount adds nothing.
static inline int64_t saturating_sum(int64_t sum, int64_t more) {
  return more <= 0 ? sum : sum > INT64_MAX - more ? INT64_MAX : sum + more;
}

#endif
