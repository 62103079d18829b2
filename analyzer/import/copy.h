// Appends a trace's rows and records to a temporary trace.
#ifndef ANALYZER_IMPORT_COPY_H
#define ANALYZER_IMPORT_COPY_H

#include "analyzer/import/temp_trace.h"

// `keeps` is called after all rows have been copied. It sees each record with its original ids and
// times, and returns whether to copy it.
struct record_filter {
  bool (*keeps)(void *context, enum record_kind kind, const void *record);
  void *context;
  // This sees each record that is copied, with its new ids and times, and may change it. It returns
  // false on an error. Either function may be nullptr.
  bool (*edit)(void *context, enum record_kind kind, void *record, struct error *error);
};

// Times are moved `shift_ns` later. If `filter` is nullptr, every record is copied.
bool copy_trace(struct temp_trace *trace, struct reader *reader, int64_t shift_ns,
                const struct record_filter *filter, struct error *error);

#endif
