// SQLite keeps such a trace in its cache, and spills it to a file that has no name.
#include "analyzer/import/sink.h"

#include "schema/base/array.h"

enum { RECORDS_A_COMMIT = 1 << 20 };

static bool commit(struct sink *sink, struct error *error) {
  return writer_commit(sink->writer, false, error) ||
         error_about(error, "cannot keep a working copy in TMPDIR");
}

bool sink_open(struct sink *sink, const struct run *run, struct error *error) {
  *sink = (struct sink){writer_new(NULL, run, error)};
  return sink->writer;
}

bool sink_record(struct sink *sink, enum record_kind kind, const void *record, bool *stored,
                 struct error *error) {
  if (!(*stored = writer_record(sink->writer, kind, record))) return true;
  sink->end_ns = MAX(sink->end_ns, ((const struct span *)record)->end_ns);
  return ++sink->records % RECORDS_A_COMMIT || commit(sink, error);
}

struct reader *sink_close(struct sink *sink, bool sound, struct error *error) {
  if (sound) {
    struct run *run = writer_edit(sink->writer, TABLE_RUN, 0);
    run->end_ns = MAX(run->end_ns, sink->end_ns - sink->start_ns);
  }
  if (sound && commit(sink, error))
    return reader_adopt(writer_release(sink->writer), sink->start_ns, error);
  writer_free(sink->writer);
  return NULL;
}
