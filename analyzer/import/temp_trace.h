// A private trace that an importer fills, so that every input is read as the collector's records.
#ifndef ANALYZER_IMPORT_TEMP_TRACE_H
#define ANALYZER_IMPORT_TEMP_TRACE_H

#include "schema/reader.h"
#include "schema/writer.h"

struct temp_trace {
  struct writer *writer;
  int64_t records, start_ns, end_ns; // the run begins at the second, which is then time 0
};

bool temp_trace_open(struct temp_trace *trace, const struct run *run, struct error *error);
// Sets `stored` unless the record is out of range. Memory stays flat however many come.
bool temp_trace_record(struct temp_trace *trace, enum record_kind kind, const void *record,
                       bool *stored, struct error *error);
// Always frees the trace. Unless it is `ok`, the result is NULL and the error stays as it is.
struct reader *temp_trace_close(struct temp_trace *trace, bool ok, struct error *error);

#endif
