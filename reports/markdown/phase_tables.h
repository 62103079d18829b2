// The tables of a run's phases, and of where its GPU waits.
#ifndef REPORTS_MARKDOWN_PHASE_TABLES_H
#define REPORTS_MARKDOWN_PHASE_TABLES_H

#include "analyzer/model/results.h"

#include <stdio.h>

void phase_tables_print(FILE *out, const struct results *results);

#endif
