// Writes a trace in the Trace Event format, which Perfetto opens.
#ifndef REPORTS_EXPORT_PERFETTO_H
#define REPORTS_EXPORT_PERFETTO_H

#include "reports/export/source.h"

#include <stdio.h>

// Streams the events as it reads the records, so a failure can leave part of them written. Write
// errors are left on the stream.
bool perfetto_write(FILE *out, const struct source *source, struct error *error);

#endif
