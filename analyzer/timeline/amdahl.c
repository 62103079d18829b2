// A sweep that needs to know only until when each part is under way.
#include "analyzer/timeline/amdahl.h"

#include <math.h>
#include <string.h>

// A queued operation follows the last in 1 to 3 µs. After this long it waits for something else.
enum { QUEUED_GAP_NS = 20000 };

static void share_out(struct amdahl *amdahl, int64_t to_ns) {
  for (enum part part = PART_KERNELS + 1; amdahl->now_ns < to_ns; part++) {
    bool takes_rest = part == PART_IDLE_HOST || (part == PART_OUTSIDE && amdahl->outside);
    int64_t end_ns = takes_rest ? to_ns : MIN(amdahl->until_ns[part], to_ns);
    if (end_ns <= amdahl->now_ns) continue;
    amdahl->total_ns[part] += end_ns - amdahl->now_ns;
    if (part >= PART_OUTSIDE) amdahl->gap_ns[part] += end_ns - amdahl->now_ns;
    if (end_ns > amdahl->busy_until_ns)
      amdahl->latest_ns[part] += end_ns - MAX(amdahl->now_ns, amdahl->busy_until_ns);
    amdahl->now_ns = end_ns;
  }
}

// The usual case, that a kernel runs all the while, needs no search.
static inline void advance(struct amdahl *amdahl, int64_t to_ns) {
  int64_t busy_ns = MAX(MIN(amdahl->until_ns[PART_KERNELS], to_ns) - amdahl->now_ns, 0);
  amdahl->total_ns[PART_KERNELS] += busy_ns;
  amdahl->now_ns += busy_ns;
  if (amdahl->now_ns < to_ns) share_out(amdahl, to_ns);
}

void amdahl_add(struct amdahl *amdahl, enum part part, int64_t start_ns, int64_t end_ns) {
  advance(amdahl, start_ns);
  amdahl->until_ns[part] = MAX(amdahl->until_ns[part], end_ns);
  if (part > PART_OUTSIDE) return;
  amdahl->busy_until_ns = MAX(amdahl->busy_until_ns, end_ns);
  memset(amdahl->latest_ns, 0, sizeof amdahl->latest_ns);
  if (part == PART_OUTSIDE) return;
  if (!amdahl->begun) memcpy(amdahl->first_ns, amdahl->total_ns, sizeof amdahl->first_ns);
  memset(amdahl->gap_ns, 0, sizeof amdahl->gap_ns);
  amdahl->begun = true;
}

void amdahl_cut(struct amdahl *amdahl, enum part part, int64_t at_ns) {
  amdahl->until_ns[part] = MIN(amdahl->until_ns[part], at_ns);
}

void amdahl_explain_gap(struct amdahl *amdahl, int64_t start_ns, int64_t launched_ns, bool inside) {
  int64_t from_ns = amdahl->busy_until_ns;
  if (launched_ns > from_ns || start_ns <= from_ns || start_ns - from_ns > QUEUED_GAP_NS ||
      amdahl->read_ns > from_ns)
    return;
  enum part cause = inside ? PART_IDLE_LAUNCH : PART_OUTSIDE;
  // Mostly none of the gap has been shared out yet, and no pause has a claim on it.
  if (MAX(amdahl->now_ns, amdahl->until_ns[PART_COLLECTOR]) <= from_ns) {
    advance(amdahl, from_ns);
    amdahl->total_ns[cause] += start_ns - from_ns, amdahl->gap_ns[cause] += start_ns - from_ns;
    amdahl->now_ns = start_ns;
    return;
  }
  advance(amdahl, start_ns);
  for (enum part part = PART_OUTSIDE; part < PART_COUNT; part++) {
    int64_t moved_ns = amdahl->latest_ns[part];
    if (!moved_ns || part == PART_COLLECTOR || part == cause) continue;
    amdahl->total_ns[part] -= moved_ns, amdahl->gap_ns[part] -= moved_ns;
    amdahl->total_ns[cause] += moved_ns, amdahl->gap_ns[cause] += moved_ns;
  }
}

const int64_t *amdahl_read(struct amdahl *amdahl, int64_t at_ns, bool final) {
  advance(amdahl, at_ns);
  if (final) amdahl->read_ns = at_ns;
  return amdahl->total_ns;
}

struct interval amdahl_interval(const int64_t from_ns[PART_COUNT],
                                const int64_t to_ns[PART_COUNT]) {
  struct interval interval = {};
  for (enum part part = 0; part < PART_COUNT; part++)
    if (part != PART_OUTSIDE)
      interval.span_ns += interval.parts_ns[part] = to_ns[part] - from_ns[part];
  double serial_ns = own_ns(&interval) - (double)interval.parts_ns[PART_KERNELS];
  interval.serial_fraction = own_ns(&interval) > 0 ? serial_ns / own_ns(&interval) : NAN;
  interval.amdahl_limit = serial_ns > 0 ? own_ns(&interval) / serial_ns : NAN;
  return interval;
}

void amdahl_finish(struct amdahl *amdahl, int64_t end_ns,
                   struct interval intervals[INTERVAL_COUNT]) {
  advance(amdahl, end_ns);
  int64_t last_ns[PART_COUNT];
  for (enum part part = 0; part < PART_COUNT; part++)
    last_ns[part] = amdahl->total_ns[part] - amdahl->gap_ns[part];
  intervals[INTERVAL_GPU] = amdahl_interval(amdahl->first_ns, last_ns);
  intervals[INTERVAL_PROCESS] = amdahl_interval((int64_t[PART_COUNT]){}, amdahl->total_ns);
}
