// The clock that the timestamps of all records are on.
#ifndef COLLECTOR_PROTOCOL_RECORD_CLOCK_H
#define COLLECTOR_PROTOCOL_RECORD_CLOCK_H

#include "schema/base/clock.h"

// The clock that CUPTI stamps its records with: CLOCK_REALTIME, or under WSL CLOCK_MONOTONIC_RAW.
// gpucollect sets it before the program starts, and the library sets it from the settings.
extern clockid_t record_clock;

static inline int64_t record_clock_ns(void) { return clock_read_ns(record_clock); }

#endif
