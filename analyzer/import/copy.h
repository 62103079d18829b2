// Copies a trace's rows and records into a working copy, after those that are there already.
#ifndef ANALYZER_IMPORT_COPY_H
#define ANALYZER_IMPORT_COPY_H

#include "analyzer/import/temp_trace.h"

// It sees each record as it is in the trace, once all rows have been copied.
struct record_filter {
  bool (*keeps)(void *context, enum record_kind kind, const void *record);
  void *context;
};

// Times come out `shift_ns` later. Without a filter, every record is kept.
bool copy_trace(struct temp_trace *trace, struct reader *reader, int64_t shift_ns,
                const struct record_filter *filter, struct error *error);

#endif
