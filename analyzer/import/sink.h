// A private trace that an importer fills, so that every input is read as the collector's records.
#ifndef ANALYZER_IMPORT_SINK_H
#define ANALYZER_IMPORT_SINK_H

#include "schema/reader.h"
#include "schema/writer.h"

struct sink {
  struct writer *writer;
  int64_t records, start_ns, end_ns; // the run begins at the second, which is then time 0
};

bool sink_open(struct sink *sink, const struct run *run, struct error *error);
// Sets `stored` unless the record is out of range. Memory stays flat however many come.
bool sink_record(struct sink *sink, enum record_kind kind, const void *record, bool *stored,
                 struct error *error);
// Always frees the sink. Unless it is `sound`, the result is NULL and the error stays as it is.
struct reader *sink_close(struct sink *sink, bool sound, struct error *error);

#endif
