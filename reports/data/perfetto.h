// Writes a trace in the Trace Event format, which Perfetto opens.
#ifndef REPORTS_DATA_PERFETTO_H
#define REPORTS_DATA_PERFETTO_H

#include "reports/data/source.h"

#include <stdio.h>

bool perfetto_write(FILE *out, const struct source *source, struct error *error);

#endif
