// Writes a trace. Everything gathers in memory until a commit, so a transaction is open only for
// moments. The first failure is kept: later calls are harmless, and the next commit reports it.
#ifndef SCHEMA_WRITER_H
#define SCHEMA_WRITER_H

#include "schema/base/error.h"
#include "schema/records.h"

struct writer;

// `path` must be absent or empty. If it is NULL, the trace is private and goes when it is closed.
struct writer *writer_new(const char *path, const struct run *run, struct error *error);
void writer_free(struct writer *writer);
// Frees the writer, but returns its database, which stays open.
struct sqlite3 *writer_release(struct writer *writer);

const struct tables *writer_tables(const struct writer *writer);

// These three return a row's id, or UNKNOWN if a value is out of range or memory ran out.
int64_t writer_append(struct writer *writer, enum table table, const void *row);
// Appends unless a row opens with the same `key_size` bytes, which must hold no text.
int64_t writer_intern(struct writer *writer, enum table table, const void *row, size_t key_size);
int64_t writer_string(struct writer *writer, const char *text);

// A row to change, valid until the next append.
void *writer_edit(struct writer *writer, enum table table, int64_t id);

// Puts a copy of the row, with its text, in another's place. False when memory runs out.
bool writer_replace(struct writer *writer, enum table table, int64_t id, const void *row);

// Adds a note unless the same text is there already. True if it is new.
bool writer_note(struct writer *writer, enum note_topic topic, const char *text);

// Records may come in any order. A kernel also counts in its configuration's totals. False, and
// nothing is stored, if a value is out of range or the record ends before it starts.
bool writer_record(struct writer *writer, enum record_kind kind, const void *record);

// It takes no lock, so no reader can delay it. Only the `last` commit waits for the disk.
bool writer_commit(struct writer *writer, bool last, struct error *error);

#endif
