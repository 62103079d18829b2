// Parses the text that XLA attaches to its NVTX ranges.
#ifndef COLLECTOR_INJECT_SITES_XLA_TEXT_H
#define COLLECTOR_INJECT_SITES_XLA_TEXT_H

#include "collector/inject/stacks/described.h"

// `locations` has a frame on each line, as "file.py:12:4[function]". An instruction's frames form a
// tree, whose depth is shown by dashes, since it may be a fusion of several operations. This
// returns the key of the stack of the weightiest one, on top of `caller`. `hlo` is the
// instruction's text, or is empty for a module.
uint64_t xla_text_stack(struct described *described, uint64_t caller, const char *locations,
                        const char *hlo);

// `title` is the range's name, and `called` the HLO of the computations that the instruction calls,
// whose parameters are its inputs. Returns the operator's key, or 0.
uint64_t xla_text_operator(struct described *described, const char *title, const char *called);

#endif
