// Imports the traces of other profilers: PyTorch's JSON, and the SQLite export of Nsight Systems.
#ifndef ANALYZER_IMPORT_IMPORTERS_H
#define ANALYZER_IMPORT_IMPORTERS_H

#include "schema/reader.h"

// Both return nullptr on failure. They set `*foreign` if the cause is that the file is not of their
// format, as opposed to a damaged file of that format.
struct reader *import_pytorch(const char *path, bool *foreign, struct error *error);
struct reader *import_nsys(const char *path, bool *foreign, struct error *error);

#endif
