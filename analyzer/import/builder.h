// The part that both importers share, which turns another profiler's events into collector records.
#ifndef ANALYZER_IMPORT_BUILDER_H
#define ANALYZER_IMPORT_BUILDER_H

#include "analyzer/import/diagnostics.h"
#include "analyzer/import/missing_work.h"
#include "analyzer/import/overhead.h"
#include "analyzer/import/temp_trace.h"
#include "schema/base/array.h"
#include "schema/base/hashmap.h"

struct builder_device {
  int64_t key, number; // its identity in the file, and its CUDA device number in the program
};

struct call_name {
  bool is_known, launches_graph;
  unsigned char role;
};

// Times may have any origin, and events may come in any order. The first failure is remembered, and
// ends the import.
struct builder {
  struct temp_trace trace;
  struct error *error;
  bool failed, has_origin;
  int64_t origin_ns, first_ns, unusable_operations;
  ARRAY(struct builder_device) devices; // by id
  ARRAY(struct call_name) call_names;   // by string id
  struct hashmap processes;
  ARRAY(struct call_record) notable_calls; // long calls and graph launches, in stored times
  struct overheads overheads;
  struct missing_work missing_work;
  struct diagnostics diagnostics;
};

bool builder_open(struct builder *builder, const char *program, const char *mode,
                  struct error *error);
// Marks the import as failed, and sets the message unless it had failed already. Returns false.
[[gnu::format(printf, 2, 3)]] bool builder_fail(struct builder *builder, const char *format, ...);
// Frees the builder, and returns a reader of the import, or nullptr if it failed. If the trace has
// no GPU work, `advice` becomes a note that says how to record some, unless the profiler's own
// messages give a cause.
struct reader *builder_close(struct builder *builder, const char *profiler, const char *advice);

// These return the id of a row, which they add on first use. When one fails it returns 0, and no
// more records are stored.
int64_t builder_string(struct builder *builder, const char *text);
int64_t builder_process(struct builder *builder, int64_t key, int64_t pid);
int64_t builder_device(struct builder *builder, struct builder_device device);
int64_t builder_stream(struct builder *builder, struct stream stream);

// Widens the run's span to include this time, as every record does.
void builder_reach(struct builder *builder, int64_t at_ns);
// If the launch config is out of range, the launch is kept without its geometry. If its times are
// invalid, it is counted as untimed.
void builder_kernel(struct builder *builder, struct config config, struct kernel_record kernel);
void builder_copy(struct builder *builder, struct copy_record copy);
// Sets the call's role from its name. Calls that neither queue work nor delay it are dropped.
// Returns the role.
enum call_role builder_call(struct builder *builder, struct call_record call);
void builder_range(struct builder *builder, struct range_record range);
// A comparator for items that begin with a span. Of two that start together, the longer is first.
int compare_spans(const void *left, const void *right);

// Stores a device's description. Values that are out of range become UNKNOWN, and limits that
// follow from an NVIDIA GPU's compute capability are filled in.
void builder_describe(struct builder *builder, int64_t id, struct device device);
// Returns a device whose every column is unknown.
struct device unknown_device(void);
// `record` gives the times, the process and the thread, and a name that is an id in our strings.
void builder_overhead(struct builder *builder, struct call_record record,
                      enum overhead_thread thread);

#endif
