// The commands, and what they share.
#ifndef ANALYZER_COMMANDS_COMMANDS_H
#define ANALYZER_COMMANDS_COMMANDS_H

#include "analyzer/commands/options.h"
#include "analyzer/model/results.h"
#include "schema/reader.h"

#include <stdio.h>

enum status { STATUS_DONE, STATUS_GATE_FAILED, STATUS_BAD_INPUT };

// Each sets the error unless its status is STATUS_DONE.
enum status command_report(const struct options *options, struct error *error);
enum status command_diff(const struct options *options, struct error *error);
enum status command_export(const struct options *options, struct error *error);
enum status command_sql(const struct options *options, struct error *error);

// An analysed trace. All zeroes is a valid start, and it needs freeing even after a failure.
struct subject {
  struct reader *reader;
  struct results results;
};

bool subject_open(struct subject *subject, char *const paths[], size_t count,
                  const struct options *options, struct error *error);
void subject_free(struct subject *subject);

// Checks -o before any work is done.
bool output_spares_inputs(const struct options *options, struct error *error);
// A NULL path is standard output. A file that holds a recording is refused.
FILE *output_open(const char *path, struct error *error);
// Closes the file, and is false unless it was `rendered` and all written. A failure to render keeps
// the error that it set.
bool output_close(FILE *out, const char *path, bool rendered, struct error *error);

#endif
