// Counts PC samples by instruction, and maps the instructions to source lines at the end of the
// run.
#ifndef COLLECTOR_SESSION_SOURCE_LINES_H
#define COLLECTOR_SESSION_SOURCE_LINES_H

#include "collector/protocol/messages.h"
#include "schema/base/array.h"
#include "schema/base/hashmap.h"
#include "schema/writer.h"

// All zeroes is a valid start.
struct source_lines {
  ARRAY(struct module) modules;
  size_t bytes;
};

void source_lines_free(struct source_lines *sources);

// Makes room for a cubin, and returns its position. Past the size limits it returns UNKNOWN, which
// the next two functions ignore.
int64_t source_lines_begin(struct source_lines *sources, int64_t size);
void source_lines_fill(struct source_lines *sources, int64_t place,
                       const struct cubin_message *piece);
void source_lines_count(struct source_lines *sources, int64_t place, int64_t offset,
                        const struct stall *stall);

// Adds the rows of the lines table, or a note of why some are missing. It takes 30 s at most.
void source_lines_resolve(const struct source_lines *sources, const char *cupti_path,
                          struct writer *writer);

#endif
