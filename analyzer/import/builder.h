// What both importers do: turn another profiler's events into the collector's records.
#ifndef ANALYZER_IMPORT_BUILDER_H
#define ANALYZER_IMPORT_BUILDER_H

#include "analyzer/import/temp_trace.h"
#include "schema/base/array.h"
#include "schema/base/hashmap.h"

struct builder_device {
  int64_t key, number; // what identifies it in the file, and what the program calls it
};

// Times may have any origin, and events any order. The first failure is kept, and ends the import.
struct builder {
  struct temp_trace trace;
  struct error *error;
  bool failed, has_origin;
  int64_t origin_ns, first_ns, unusable_operations;
  ARRAY(struct builder_device) devices; // by id
  ARRAY(signed char) roles;             // by string: 0 if not yet known, and else the role plus one
  struct hashmap processes;
};

bool builder_open(struct builder *builder, const char *program, const char *mode,
                  struct error *error);
// Sets the error unless one is set. Is false.
__attribute__((format(printf, 2, 3))) bool builder_fail(struct builder *builder, const char *format,
                                                        ...);
// Always frees the builder. `advice` says how to record GPU work, for a trace that has none.
struct reader *builder_close(struct builder *builder, const char *advice);

// These give ids. After a failure they are 0, and nothing more is stored.
int64_t builder_string(struct builder *builder, const char *text);
int64_t builder_process(struct builder *builder, int64_t key, int64_t pid);
int64_t builder_device(struct builder *builder, struct builder_device device);
int64_t builder_stream(struct builder *builder, struct stream stream);

// Takes the time into the run's span, as every record's is.
void builder_reach(struct builder *builder, int64_t at_ns);
// A launch whose geometry is impossible is kept without it.
void builder_kernel(struct builder *builder, struct config config, struct kernel_record kernel);
void builder_copy(struct builder *builder, struct copy_record copy);
// The role is found from the name. A call that neither queues work nor holds it up is left out.
void builder_call(struct builder *builder, struct call_record call);
void builder_range(struct builder *builder, struct range_record range);

// Fills in the limits that follow from an NVIDIA GPU's compute capability, and stores the device.
void builder_describe(struct builder *builder, int64_t id, struct device device);
struct device unknown_device(void);

#endif
