// Knows what a call to CUDA's runtime or driver, or to HIP, does by its name.
#ifndef ANALYZER_IMPORT_API_ROLES_H
#define ANALYZER_IMPORT_API_ROLES_H

#include "schema/records.h"

enum call_role api_role_of(const char *name);

#endif
