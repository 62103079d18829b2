// Imports the native stacks that an export has for its CUDA calls, if it was recorded with
// --cudabacktrace.
#ifndef ANALYZER_IMPORT_NSYS_CALL_CHAINS_H
#define ANALYZER_IMPORT_NSYS_CALL_CHAINS_H

#include "analyzer/import/nsys/table.h"

// Returns the text of one of the export's strings. It lasts as long as the import.
typedef const char *nsys_text_reader(void *context, int64_t id);

// Adds a site for each call chain, and maps the chain's id to it in `sites`.
void call_chains_read(sqlite3 *db, struct builder *builder, nsys_text_reader *read_text,
                      void *context, struct hashmap *sites);

#endif
