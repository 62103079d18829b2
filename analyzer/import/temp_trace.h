// A temporary trace that is written and then read back. Importers, the joining of ranks and the
// graph time fix-up each fill one, so that the analysis reads every input as collector records.
#ifndef ANALYZER_IMPORT_TEMP_TRACE_H
#define ANALYZER_IMPORT_TEMP_TRACE_H

#include "schema/reader.h"
#include "schema/writer.h"

struct temp_trace {
  struct writer *writer;
  int64_t records;
  int64_t start_ns, end_ns; // the run's span in stored times; `start_ns` is read back as time 0
};

bool temp_trace_open(struct temp_trace *trace, const struct run *run, struct error *error);
// Adds a record, and sets `*stored` to whether the writer accepted it. It commits now and then, so
// memory use does not grow with the number of records, and returns false if a commit fails.
bool temp_trace_record(struct temp_trace *trace, enum record_kind kind, const void *record,
                       bool *stored, struct error *error);
// Frees the writer, and returns a reader of what was written. If `ok` is false, it discards the
// trace, returns nullptr and leaves the error unchanged.
struct reader *temp_trace_close(struct temp_trace *trace, bool ok, struct error *error);

#endif
