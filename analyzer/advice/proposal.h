// What the sources of findings share. Each proposes changes, and one simulation then weighs them
// all.
#ifndef ANALYZER_ADVICE_PROPOSAL_H
#define ANALYZER_ADVICE_PROPOSAL_H

#include "analyzer/advice/finding_lines.h"
#include "analyzer/advice/simulation.h"
#include "analyzer/model/format.h"

#include <stdio.h>

// A call or a launch that comes fewer times than this is not in a loop.
enum { OFTEN = 5 };
// One finding explains another if it gains this share as much.
#define MOST_OF_THE_GAIN 0.50

struct advice;
struct proposal;

// Writes the evidence and the change, or returns false if the simulation leaves nothing to say.
typedef bool proposal_writer(FILE *out, const struct results *results, const struct advice *advice,
                             const struct proposal *proposal);

struct proposal {
  struct finding finding; // with a speed-up of its own if the simulation cannot show it
  proposal_writer *write;
  // These three are for the writer.
  size_t count;
  double total_ns, saved_ns;
  enum line_cost cost; // by which its lines are chosen, unless it has some or is about a kernel
  bool is_of_model;
};

enum { LISTED_PAIRS = 5 };

// Each proposal has the change of the same index.
struct advice {
  struct simulation simulation;
  struct proposal proposals[MAX_CHANGES];
  // The pairs of kernels whose fusion would save most, by falling saving.
  struct fusable_pair {
    const struct kernel *first, *second;
    double saved_ns;
  } pairs[LISTED_PAIRS];
};

// There must be room for another change. If it `changes_kernels`, each configuration's saved share
// starts at 0. Returns nullptr when memory runs out.
struct change *advice_propose(struct advice *advice, const struct results *results,
                              struct proposal proposal, bool changes_kernels);

// Returns whether the host and the GPU only take turns because of a sync, which is then what to
// remove in place of this proposal.
bool advice_blames_syncs(const struct advice *advice, const struct proposal *proposal);
// Returns the largest share of a configuration's time that a change to the model saves.
double advice_saved_by_model(const struct advice *advice, int64_t config_id);

static inline bool proposal_is_worth_it(const struct proposal *proposal) {
  return proposal->finding.speedup >= WORTH_DOING;
}

// Gives its `total_ns` as a percentage of kernel time.
static inline struct formatted proposal_evidence(const struct results *results,
                                                 const struct proposal *proposal) {
  return format_percent(proposal->total_ns / (double)results->totals.primary.total_ns);
}

static inline double primary_share_of(const struct results *results, double time_ns) {
  return clamp_share(time_ns / own_ns(primary_interval(results)));
}

// Returns a part's share of the primary interval. PART_COUNT stands for all idle time.
double primary_share_in(const struct results *results, enum part part);

static inline bool primary_part_matters(const struct results *results, enum part part) {
  return primary_share_in(results, part) >= WORTH_SAVING;
}

#endif
