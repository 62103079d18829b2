// Tells from its name what a call to the CUDA runtime, the CUDA driver or HIP does.
#ifndef ANALYZER_IMPORT_API_ROLES_H
#define ANALYZER_IMPORT_API_ROLES_H

#include "schema/records.h"

// Returns CALL_OTHER for a name that it does not recognise.
enum call_role api_role_of(const char *name);
// Returns whether the call makes a stream wait for the host, or for something else outside CUDA.
bool api_holds_stream(const char *name);

#endif
