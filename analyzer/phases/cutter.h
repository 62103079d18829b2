// Cuts one block after another into pieces. What it learns in one block it uses in the next.
#ifndef ANALYZER_PHASES_CUTTER_H
#define ANALYZER_PHASES_CUTTER_H

#include "analyzer/phases/block.h"
#include "analyzer/phases/segmentation.h"

struct cutter;

// In `light` mode tracing starts and stops in the middle of steps. Returns nullptr when memory runs
// out.
struct cutter *cutter_new(struct segmentation *segmentation, bool light);
void cutter_free(struct cutter *cutter);

// Adds the block's pieces to the segmentation. `busy_until_ns` is when its last kernel ends. Unless
// this block is the `last`, the launches of its final step stay in it, as that step may go on.
// Returns false when memory runs out.
bool cutter_cut(struct cutter *cutter, struct block *block, int64_t busy_until_ns, bool last);

#endif
