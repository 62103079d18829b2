// The commands of gpuanalyze. Each is in a file of its name, and `sql` is in export.c.
#ifndef ANALYZER_COMMANDS_COMMANDS_H
#define ANALYZER_COMMANDS_COMMANDS_H

#include "analyzer/commands/options.h"

// These are the program's exit statuses.
enum status { STATUS_DONE, STATUS_GATE_FAILED, STATUS_BAD_INPUT };

// Each sets the error unless its status is STATUS_DONE.
enum status command_report(const struct options *options, struct error *error);
enum status command_diff(const struct options *options, struct error *error);
enum status command_export(const struct options *options, struct error *error);
enum status command_sql(const struct options *options, struct error *error);

#endif
