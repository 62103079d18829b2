// Gives each rank of a job a file name of its own.
#ifndef COLLECTOR_CLI_OUTPUT_NAME_H
#define COLLECTOR_CLI_OUTPUT_NAME_H

#include "collector/protocol/rank_env.h"
#include "schema/base/error.h"

#include <limits.h>

// Expands %r, %h, %p and %%. If all ranks would get the same name, the rank is inserted before the
// extension.
bool output_name_expand(const char *pattern, struct rank_env place, char path[PATH_MAX],
                        struct error *error);

#endif
