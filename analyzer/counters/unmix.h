// Separates the counter samples, each of which may cover several operations, into a rate for each
// source of operations.
#ifndef ANALYZER_COUNTERS_UNMIX_H
#define ANALYZER_COUNTERS_UNMIX_H

#include "analyzer/counters/samples.h"

// The work grows with the cube of this.
enum { MAX_SOURCES = 1024 };

// Each operation's source must be below `source_count`, at most MAX_SOURCES. Source 0 is for copies
// to and from the host, which barely touch the device. Fills in `rates`, one for each source, all
// but `phases_seen`. False when memory runs out.
bool unmix(const struct sampled *sampled, struct rates *rates, size_t source_count);

#endif
