// Measures the launches of each configuration, as the events go by.
#ifndef ANALYZER_KERNELS_TOTALS_H
#define ANALYZER_KERNELS_TOTALS_H

#include "analyzer/timeline/events.h"

struct launch_tally;

// With --range, the launches outside the range are measured separately. No report shows them, but
// PM samples saw them too, and so attributing the samples needs their durations.
struct launch_measurements {
  struct launch_stats *selected; // by configuration id
  struct launch_stats *others;   // likewise, or nullptr without --range
};

// Returns nullptr when memory runs out.
struct launch_tally *launch_tally_new(const struct timeline *timeline);
void launch_tally_free(struct launch_tally *tally);

bool launch_tally_add_kernel(struct launch_tally *tally, const struct event *kernel,
                             struct error *error);
void launch_tally_add_pause(struct launch_tally *tally, const struct event *pause);
void launch_tally_add_page_fault(struct launch_tally *tally, const struct event *fault);

// Fails if the records contradict the trace's own totals. The caller frees both arrays even then.
bool launch_tally_finish(struct launch_tally *tally, struct launch_measurements *measurements,
                         struct error *error);

#endif
