// Opens and analyses the traces that a command names.
#ifndef ANALYZER_COMMANDS_LOAD_H
#define ANALYZER_COMMANDS_LOAD_H

#include "analyzer/commands/options.h"
#include "analyzer/model/results.h"
#include "schema/reader.h"

struct loaded_trace {
  struct reader *reader;
  struct results results;
};

// Several paths are the ranks of one job. Findings are made only for the report command. `trace`
// must start zeroed, and needs load_free even after a failure.
bool load_trace(struct loaded_trace *trace, char *const paths[], size_t count,
                const struct options *options, struct error *error);
void load_free(struct loaded_trace *trace);

#endif
