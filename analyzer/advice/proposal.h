// What the sources of findings share. Each proposes changes, and one simulation then weighs them
// all.
#ifndef ANALYZER_ADVICE_PROPOSAL_H
#define ANALYZER_ADVICE_PROPOSAL_H

#include "analyzer/advice/finding_lines.h"
#include "analyzer/advice/simulation.h"

#include <stdio.h>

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
  enum line_cost cost; // by which its lines are chosen, unless it is about a kernel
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

#endif
