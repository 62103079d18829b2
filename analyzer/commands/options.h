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
enum output_format { AS_MARKDOWN, AS_JSON, AS_PERFETTO, AS_CSV, AS_SQLITE, OUTPUT_FORMAT_COUNT };

struct options {
  enum command command;
  enum output_format format;
  const char *output, *kernel, *range; // or NULL
  size_t top;
  double fail_over; // a share, or NaN
  char **words;     // the traces, and a query
  size_t word_count;
};

extern const char options_usage[];

bool options_read(int argc, char **argv, struct options *options, struct error *error);

#endif
