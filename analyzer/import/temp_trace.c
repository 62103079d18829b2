// Writes a temporary trace. SQLite keeps it in its page cache, and spills it to an unnamed file.
#include "analyzer/import/temp_trace.h"

#include "schema/base/array.h"

enum { RECORDS_PER_COMMIT = 1 << 20 };

static bool commit(struct temp_trace *trace, struct error *error) {
  return writer_commit(trace->writer, false, error) ||
         error_about(error, "cannot keep a working copy in TMPDIR");
}

bool temp_trace_open(struct temp_trace *trace, const struct run *run, struct error *error) {
  *trace = (struct temp_trace){writer_new(nullptr, run, error)};
  return trace->writer;
}

bool temp_trace_record(struct temp_trace *trace, enum record_kind kind, const void *record,
                       bool *stored, struct error *error) {
  if (!(*stored = writer_record(trace->writer, kind, record))) return true;
  trace->end_ns = MAX(trace->end_ns, ((const struct span *)record)->end_ns);
  return ++trace->records % RECORDS_PER_COMMIT || commit(trace, error);
}

struct reader *temp_trace_close(struct temp_trace *trace, bool ok, struct error *error) {
  if (ok) {
    struct run *run = writer_edit(trace->writer, TABLE_RUN, 0);
    run->end_ns = MAX(run->end_ns, trace->end_ns - trace->start_ns);
  }
  if (ok && commit(trace, error))
    return reader_adopt(writer_release(trace->writer), trace->start_ns, error);
  writer_free(trace->writer);
  return nullptr;
}
