// Reads a trace. Its tables are loaded whole, and its records are streamed in time order with only
// a few chunks in memory. Every value that is handed out is in range, and every id is valid. Record
// kinds and tables that this release does not know are skipped, and the notes table gains a row
// that says so.
#ifndef SCHEMA_READER_H
#define SCHEMA_READER_H

#include "schema/base/error.h"
#include "schema/records.h"

struct reader;
struct sqlite3;

struct reader *reader_new(const char *path, struct error *error);
// Takes ownership of an open database, and closes it even on failure. If `db` is nullptr, it
// returns nullptr and leaves the error unchanged. Records are read `shift_ns` earlier than they are
// stored, and none may be stored with a start before `shift_ns`.
struct reader *reader_adopt(struct sqlite3 *db, int64_t shift_ns, struct error *error);
void reader_free(struct reader *reader);

const struct tables *reader_tables(const struct reader *reader);

// A visitor ends the scan by setting the error and returning false.
typedef bool reader_visitor(void *context, enum record_kind kind, const void *record,
                            struct error *error);

// Visits, in order of start time, each record whose kind has its bit set in `kinds`. Among records
// that start together, a range comes before a call, and a call before a GPU operation. The order
// does not depend on how the records were divided into chunks.
bool reader_scan(struct reader *reader, unsigned kinds, reader_visitor *visit, void *context,
                 struct error *error);

// An iterator over the same records in the same order. Returns nullptr when memory runs out.
struct scan *scan_new(struct reader *reader, unsigned kinds);
void scan_free(struct scan *scan);
// Stops reading these kinds, and may be called once. Records of them that have been read ahead
// still come.
void scan_drop_kinds(struct scan *scan, unsigned kinds);
// Sets `*record` to the next record, which stays valid until the next call, or to nullptr at the
// end. Returns false on an error.
bool scan_next(struct scan *scan, enum record_kind *kind, const void **record, struct error *error);

#endif
