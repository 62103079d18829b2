// The clock that the timestamps of all records are on.
#ifndef COLLECTOR_PROTOCOL_RECORD_CLOCK_H
#define COLLECTOR_PROTOCOL_RECORD_CLOCK_H

#include "schema/base/clock.h"

// The clock that CUPTI stamps its records with: CLOCK_REALTIME, or under WSL CLOCK_MONOTONIC_RAW.
extern clockid_t record_clock;
// The launcher chooses it, before the program starts. False when memory runs out.
bool clock_choose(clockid_t clock);
// The injected library calls this before it reads any time.
void clock_follow_launcher(void);

// For records.
static inline int64_t record_clock_ns(void) { return clock_read_ns(record_clock); }

#endif
