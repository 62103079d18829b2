// A trace as flat tables of SQL, to query or to save.
#ifndef REPORTS_EXPORT_SQL_H
#define REPORTS_EXPORT_SQL_H

#include "reports/export/source.h"

#include <stdio.h>

struct flat;

// The source must outlive it.
struct flat *flat_new(const struct source *source, struct error *error);
void flat_free(struct flat *flat);

// Takes one statement that changes nothing. flat_print then gives its rows as CSV.
bool flat_prepare(struct flat *flat, const char *query, struct error *error);
bool flat_print(struct flat *flat, FILE *out, struct error *error);

// `path` must be an empty file.
bool flat_save(struct flat *flat, const char *path, struct error *error);

// Writes the same database to a stream, which takes its size in memory.
bool flat_stream(struct flat *flat, FILE *out, struct error *error);

#endif
