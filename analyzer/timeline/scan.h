// Reads a trace's records once, in bounded memory, and measures all that they show.
#ifndef ANALYZER_TIMELINE_SCAN_H
#define ANALYZER_TIMELINE_SCAN_H

#include "analyzer/model/results.h"
#include "schema/reader.h"

// Needs the steady state. Fills in the windows, ranges, ranks, copies and totals, and each kernel's
// bands and rates.
bool measure(struct reader *reader, struct results *results, struct error *error);

#endif
