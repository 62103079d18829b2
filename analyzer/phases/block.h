// A bounded stretch of one GPU's kernel launches, in which steps are looked for.
#ifndef ANALYZER_PHASES_BLOCK_H
#define ANALYZER_PHASES_BLOCK_H

#include "analyzer/model/catalog.h"
#include "analyzer/phases/mix.h"

// An unmarked step is found only if a block holds three of them.
enum { BLOCK_LAUNCHES = 1 << 18 };

enum { NO_MARK = -1 };

struct block_launch {
  int64_t start_ns; // for the first of a marked step, when the step starts
  float idle_ns;    // since the latest end of an earlier kernel
  float duration_ns;
  uint32_t function, config;
  int16_t mark;         // the name of the marked step that launched it, or NO_MARK
  bool starts_mark;     // it is the first kernel of that step
  bool after_sync;      // the host waited for the GPU since the previous launch
  bool continues_graph; // it is from the same graph launch as the previous kernel
  bool after_break;     // it is the first of a capture window
  bool taken;           // it is in a step, or has been ruled out for one
};

struct block {
  const struct catalog *catalog;
  ARRAY(struct block_launch) launches;
  // Working space, with an entry for each function. It is all zeroes between uses.
  struct function_count {
    uint32_t launches;
    float time_ns;
  } *counts;
};

// A range of indices into a block's launches.
struct stretch {
  size_t begin, end;
};

static inline size_t stretch_length(struct stretch stretch) { return stretch.end - stretch.begin; }

// Moves `stretch` on to the next run of launches that are not taken and have no break among them.
// Start with all zeroes. Returns false when there is none.
bool block_next_free(const struct block *block, struct stretch *stretch);
// Returns the free stretch that holds a launch.
struct stretch block_free_around(const struct block *block, size_t at);
void block_take(struct block *block, struct stretch stretch);
double block_time_ns(const struct block *block, struct stretch stretch);

// Returns a hash of the set of functions in a stretch.
uint64_t block_function_set(struct block *block, struct stretch stretch);
// Replaces the contents of `mix`. Returns false when memory runs out.
bool block_mix(struct block *block, struct stretch stretch, struct mix *mix);

#endif
