// Keeps only the operations that samples saw, so memory follows the samples and not the launches.
#include "analyzer/counters/samples.h"

#include <stdlib.h>
#include <string.h>

// The samples' clock and the kernels' can disagree by a few microseconds.
#define MARGIN_NS 20000
// The driver does a little work of its own, as when it loads a module.
#define FOREIGN_NS 50000
#define FOREIGN_SHARE 0.02
#define MOST_EXCUSED_NS 1000000
// Kernels that a kernel launches have no record, so there must be far more blocks than ours.
#define FOREIGN_BLOCKS 10000
#define FOREIGN_BLOCKS_RATIO 4

void sampled_free(struct sampled *sampled) {
  free(sampled->samples.items);
  free(sampled->operations.items);
}

bool sampled_add_sample(struct sampled *sampled, const struct sample_record *sample) {
  size_t count = sampled->samples.count;
  if (sample->end_ns == sample->start_ns ||
      (count && sample->start_ns < sampled->samples.items[count - 1].end_ns))
    return true;
  return ARRAY_PUSH(&sampled->samples, *sample);
}

bool sampled_add_operation(struct sampled *sampled, const struct operation *operation) {
  const struct sample_record *samples = sampled->samples.items;
  while (sampled->cursor < sampled->samples.count &&
         samples[sampled->cursor].end_ns + MARGIN_NS <= operation->start_ns)
    sampled->cursor++;
  return sampled->cursor == sampled->samples.count ||
         samples[sampled->cursor].start_ns - MARGIN_NS >= operation->end_ns ||
         ARRAY_PUSH(&sampled->operations, *operation);
}

struct burst {
  double ours_ns, foreign_ns; // of SM activity, with and without one of our operations running
  double blocks, our_blocks;  // seen to start, and of all our kernels that it saw any part of
};

// Another process takes the GPU in slices of time, which our kernels' times run right through.
// Between them its work shows as activity, and within them as blocks that they do not have.
static bool is_foreign(const struct burst *burst) {
  return burst->foreign_ns > FOREIGN_NS + fmin(FOREIGN_SHARE * burst->ours_ns, MOST_EXCUSED_NS) ||
         burst->blocks > FOREIGN_BLOCKS + FOREIGN_BLOCKS_RATIO * burst->our_blocks;
}

static double blocks_of(const struct operation *operation) {
  return operation->blocks == UNKNOWN ? INFINITY : (double)operation->blocks;
}

size_t sampled_drop_foreign(struct sampled *sampled) {
  struct sample_record *samples = sampled->samples.items;
  const struct operation *operations = sampled->operations.items;
  size_t count = sampled->samples.count, kept = 0, dropped = 0, next = 0;
  int64_t busy_until_ns = -MARGIN_NS;
  double our_blocks = 0; // since our operations last left the GPU idle at a burst's start
  for (size_t first = 0, end; first < count; first = end) {
    struct burst burst = {.our_blocks =
                              busy_until_ns + MARGIN_NS > samples[first].start_ns ? our_blocks : 0};
    for (end = first; end < count &&
                      (end == first || samples[end].start_ns - samples[end - 1].end_ns < MARGIN_NS);
         end++) {
      const struct sample_record *sample = &samples[end];
      for (; next < sampled->operations.count &&
             operations[next].start_ns < sample->end_ns + MARGIN_NS;
           next++) {
        busy_until_ns = MAX(busy_until_ns, operations[next].end_ns);
        burst.our_blocks += blocks_of(&operations[next]);
      }
      double active_ns = (double)MAX(sample->sm_active, 0) / SHARE_ONE *
                         (double)(sample->end_ns - sample->start_ns);
      *(busy_until_ns + MARGIN_NS > sample->start_ns ? &burst.ours_ns : &burst.foreign_ns) +=
          active_ns;
      burst.blocks += (double)MAX(sample->blocks, 0);
    }
    our_blocks = burst.our_blocks;
    if (is_foreign(&burst)) {
      dropped++;
      continue;
    }
    memmove(samples + kept, samples + first, (end - first) * sizeof *samples);
    kept += end - first;
  }
  sampled->samples.count = kept;
  return dropped;
}
