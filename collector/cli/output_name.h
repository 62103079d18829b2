// Gives each rank of a job a file name of its own.
#ifndef COLLECTOR_CLI_OUTPUT_NAME_H
#define COLLECTOR_CLI_OUTPUT_NAME_H

#include "collector/protocol/rank_env.h"
#include "schema/base/error.h"

#include <limits.h>

// Fills in %r, %h, %p and %%. A name that all ranks would share gets the rank before its ending.
bool output_name_expand(const char *pattern, struct rank_env place, char path[PATH_MAX],
                        struct error *error);

#endif
