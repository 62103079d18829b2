// Copies a trace's rows and records into a working copy, after those that are there already.
#ifndef ANALYZER_IMPORT_COPY_H
#define ANALYZER_IMPORT_COPY_H

#include "analyzer/import/sink.h"

// It sees each record as it is in the trace, once all rows have been copied.
struct sieve {
  bool (*keeps)(void *context, enum record_kind kind, const void *record);
  void *context;
};

// Times come out `shift_ns` later. Without a sieve, every record is kept.
bool copy_trace(struct sink *sink, struct reader *reader, int64_t shift_ns,
                const struct sieve *sieve, struct error *error);

#endif
