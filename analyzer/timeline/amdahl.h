// Splits time, to the nanosecond, by what a device was doing, and gives the serial fraction.
#ifndef ANALYZER_TIMELINE_AMDAHL_H
#define ANALYZER_TIMELINE_AMDAHL_H

#include "analyzer/model/results.h"

// All zeroes is a valid start. Every time given must be at least the previous start.
struct amdahl {
  int64_t now_ns, until_ns[PART_COUNT];
  int64_t total_ns[PART_COUNT];  // so far
  int64_t gap_ns[PART_COUNT];    // since the latest GPU operation
  int64_t latest_ns[PART_COUNT]; // since the latest, even if that is outside the chosen range
  int64_t first_ns[PART_COUNT];  // the totals when the first began
  int64_t busy_until_ns, read_ns;
  bool begun;
  bool outside; // time that no operation takes is outside the chosen range
};

// Spans may overlap.
void amdahl_add(struct amdahl *amdahl, enum part part, int64_t start_ns, int64_t end_ns);
// Ends the spans of a part that is no GPU operation.
void amdahl_cut(struct amdahl *amdahl, enum part part, int64_t at_ns);
// Call before adding an operation that was launched by `launched_ns`. If it was waiting when the
// previous one ended, a short gap is the GPU's own pace of launching, whatever the host did.
void amdahl_explain_gap(struct amdahl *amdahl, int64_t start_ns, int64_t launched_ns, bool inside);

// The totals up to a time. If they are `final`, the gap that it falls in is not explained anew.
const int64_t *amdahl_read(struct amdahl *amdahl, int64_t at_ns, bool final);
struct interval amdahl_interval(const int64_t from_ns[PART_COUNT], const int64_t to_ns[PART_COUNT]);
// Sets the GPU's interval, and the process's, which runs from 0 to `end_ns`.
void amdahl_finish(struct amdahl *amdahl, int64_t end_ns,
                   struct interval intervals[INTERVAL_COUNT]);

#endif
