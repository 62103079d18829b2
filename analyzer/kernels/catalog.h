// Builds the catalog of a trace's GPUs, functions and launch configurations from its tables.
#ifndef ANALYZER_KERNELS_CATALOG_H
#define ANALYZER_KERNELS_CATALOG_H

#include "analyzer/model/catalog.h"

// The catalog points into the tables, and needs catalog_free even after a failure.
// Returns false when memory runs out.
bool catalog_build(const struct tables *tables, struct catalog *catalog);
void catalog_free(struct catalog *catalog);

#endif
