// Opens and closes the files that commands write, and refuses to overwrite a recording.
#ifndef ANALYZER_COMMANDS_OUTPUT_H
#define ANALYZER_COMMANDS_OUTPUT_H

#include "analyzer/commands/options.h"

#include <stdio.h>

// Fails if -o names an input or any other recording. Call it first, so that no analysis is wasted.
bool output_spares_inputs(const struct options *options, struct error *error);
// A nullptr path means standard output. Returns nullptr on failure, or if the file holds a
// recording.
FILE *output_open(const char *path, struct error *error);
// Closes the file, and returns true if the caller `rendered` its contents and all of them were
// written. If only the rendering failed, the caller's error is kept.
bool output_close(FILE *out, const char *path, bool rendered, struct error *error);

#endif
