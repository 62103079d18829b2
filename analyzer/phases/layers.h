// Tells steps from layers. Ten steps and then a log line look just like ten layers and then a
// model's head, so this goes by the host's syncs, and by what else the longer stretch holds.
#ifndef ANALYZER_PHASES_LAYERS_H
#define ANALYZER_PHASES_LAYERS_H

#include "analyzer/phases/anchors.h"

// If `inner` cuts `outer` into steps, and not into layers, returns a usual one of them. Otherwise
// the stretch that it returns is empty. Both return false when memory runs out.
bool layers_find_step(struct block *block, struct stretch outer, struct anchor inner,
                      struct stretch *step);
// Replaces a choice whose intervals each hold several steps by one that cuts those steps.
bool layers_descend(struct block *block, struct anchor_choice *choice);

// Whether a stretch is a single pass through a transformer, whose layers the choice cuts.
bool layers_are_one_pass(const struct block *block, struct stretch pass,
                         const struct anchor_choice *choice);

#endif
