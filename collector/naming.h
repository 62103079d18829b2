// Gives each rank of a job a file name of its own.
#ifndef COLLECTOR_NAMING_H
#define COLLECTOR_NAMING_H

#include "collector/rank.h"
#include "schema/error.h"

#include <limits.h>

// Fills in %r, %h, %p and %%. A name that all ranks would share gets the rank before its ending.
bool naming_expand(const char *pattern, struct place place, char path[PATH_MAX],
                   struct error *error);

#endif
