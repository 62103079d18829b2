// Reads other profilers' traces. Each sets `foreign` if it fails because the file is no such trace.
#ifndef ANALYZER_IMPORT_IMPORTERS_H
#define ANALYZER_IMPORT_IMPORTERS_H

#include "schema/reader.h"

struct reader *import_pytorch(const char *path, bool *foreign, struct error *error);
struct reader *import_nsys(const char *path, bool *foreign, struct error *error);

#endif
