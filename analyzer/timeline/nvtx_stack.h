// Follows which NVTX ranges each thread has open, and adds up what belongs to each name.
#ifndef ANALYZER_TIMELINE_NVTX_STACK_H
#define ANALYZER_TIMELINE_NVTX_STACK_H

#include "analyzer/model/results.h"

struct ranges;

// A path is a number that stands for a set of names. This one is the empty set.
enum { NO_RANGES = 0 };

// `chosen` is the name that the analysis is restricted to, or NULL. NULL when memory runs out.
struct ranges *ranges_new(const struct tables *tables, const char *chosen);
void ranges_free(struct ranges *ranges);

// Give ranges and launches by rising start, and close each range before a later event.
// Returns the number of the range's name, or UNKNOWN when memory runs out.
int64_t ranges_open(struct ranges *ranges, const struct range_record *range);
const char *ranges_name(const struct ranges *ranges, int64_t name);
// When the next range closes; INT64_MAX if none is open.
int64_t ranges_next_end(const struct ranges *ranges);
// Closes that one, and returns the number of its name.
int64_t ranges_close(struct ranges *ranges);
// The path of a call. With thread UNKNOWN, that of the process's first thread with a range.
// UNKNOWN when memory runs out.
int64_t ranges_path(struct ranges *ranges, const struct call_record *call);

// The name on a path that was opened last, or NULL. It lasts as long as the trace's tables.
const char *ranges_innermost(const struct ranges *ranges, int64_t path);

// Whether the chosen name is on the path, and is open in any thread. Both hold if none is chosen.
bool ranges_inside(const struct ranges *ranges, int64_t path);
bool ranges_chosen_open(const struct ranges *ranges);

// Call these as a range opens and closes, with the program's time and the GPUs' idle time so far.
void ranges_time_open(struct ranges *ranges, int64_t name, int64_t own_ns, int64_t gpu_idle_ns);
void ranges_time_close(struct ranges *ranges, int64_t name, int64_t own_ns, int64_t gpu_idle_ns);
void ranges_add_work(struct ranges *ranges, int64_t path, bool is_kernel, int64_t duration_ns);
// Fills in the results' ranges. False when memory runs out.
bool ranges_conclude(struct ranges *ranges, struct results *results);

#endif
