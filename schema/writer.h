// Writes a trace. Everything is buffered in memory until a commit, so a transaction is open only
// briefly. The first failure is remembered: later calls are harmless, and the next commit reports
// it.
#ifndef SCHEMA_WRITER_H
#define SCHEMA_WRITER_H

#include "schema/base/error.h"
#include "schema/records.h"

struct writer;

// The file at `path` must be absent or empty. If `path` is nullptr, the trace is private: it lives
// in a temporary database that disappears when it is closed.
struct writer *writer_new(const char *path, const struct run *run, struct error *error);
void writer_free(struct writer *writer);
// Frees the writer, but returns its database, which stays open.
struct sqlite3 *writer_release(struct writer *writer);

const struct tables *writer_tables(const struct writer *writer);

// These three return a row's id, or UNKNOWN if a value is out of range or memory ran out.
int64_t writer_append(struct writer *writer, enum table table, const void *row);
// Reuses an earlier interned row that has the same first `key_size` bytes, and otherwise appends.
// Those bytes must hold no text column.
int64_t writer_intern(struct writer *writer, enum table table, const void *row, size_t key_size);
int64_t writer_string(struct writer *writer, const char *text);

// Marks a row as changed, and returns it for editing. The pointer lasts until the next append.
void *writer_edit(struct writer *writer, enum table table, int64_t id);

// Replaces a row with a copy of `row` and its text. Returns false when memory runs out.
bool writer_replace(struct writer *writer, enum table table, int64_t id, const void *row);

// Adds a note unless one has the same text. Returns whether it was added.
bool writer_note(struct writer *writer, enum note_topic topic, const char *text);

// Adds a record, in any order. A kernel is also added to its launch config's totals. It stores
// nothing and returns false if a value is out of range, the record ends before it starts, or memory
// runs out.
bool writer_record(struct writer *writer, enum record_kind kind, const void *record);

// Writes all that is buffered. It takes no lock, so no reader can delay it. Only the `last` commit
// waits for the disk.
bool writer_commit(struct writer *writer, bool last, struct error *error);

#endif
