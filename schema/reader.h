// Reads a trace: its tables whole, and its records in order of time, a few chunks in memory at
// once. Every value handed out is in range and every id is valid.
#ifndef SCHEMA_READER_H
#define SCHEMA_READER_H

#include "schema/base/error.h"
#include "schema/records.h"

struct reader;
struct sqlite3;

struct reader *reader_new(const char *path, struct error *error);
// Takes over a database that is open, and closes it even on failure. NULL is passed on.
// Records are read as `shift_ns` earlier than they are stored, which none may start before.
struct reader *reader_adopt(struct sqlite3 *db, int64_t shift_ns, struct error *error);
void reader_free(struct reader *reader);

const struct tables *reader_tables(const struct reader *reader);

// Returns false to end the scan, having set the error.
typedef bool reader_visitor(void *context, enum record_kind kind, const void *record,
                            struct error *error);

// Visits, by rising start, each record whose kind has its bit set in `kinds`. Of those that start
// together, a range comes before a call, and that before a GPU operation. How the records were
// dealt into chunks makes no difference.
bool reader_scan(struct reader *reader, unsigned kinds, reader_visitor *visit, void *context,
                 struct error *error);

// The same order, a record at a time. NULL when memory runs out.
struct scan *scan_new(struct reader *reader, unsigned kinds);
void scan_free(struct scan *scan);
// Sets `record`, which lasts until the next call, or is NULL at the end.
bool scan_next(struct scan *scan, enum record_kind *kind, const void **record, struct error *error);

#endif
