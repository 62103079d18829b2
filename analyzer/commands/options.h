// gpuanalyze's command line.
#ifndef ANALYZER_COMMANDS_OPTIONS_H
#define ANALYZER_COMMANDS_OPTIONS_H

#include "schema/base/error.h"

#include <stddef.h>

enum command {
  COMMAND_REPORT,
  COMMAND_DIFF,
  COMMAND_EXPORT,
  COMMAND_SQL,
  COMMAND_HELP,
  COMMAND_VERSION
};
enum output_format {
  AS_MARKDOWN,
  AS_JSON,
  AS_PERFETTO,
  AS_FOLDED,
  AS_CSV,
  AS_SQLITE,
  OUTPUT_FORMAT_COUNT
};

struct options {
  enum command command;
  enum output_format format;
  const char *output, *kernel, *range; // nullptr if not given; a nullptr output is standard output
  size_t top;
  double fail_over; // the CI gate's limit, with 0.05 for 5%; NaN if there is no gate
  char **words;     // the arguments that are not options: traces, and for `sql` a query
  size_t word_count;
};

extern const char options_usage[];

// The options point into `argv`. Call it only once, since getopt keeps global state.
bool options_read(int argc, char **argv, struct options *options, struct error *error);

#endif
