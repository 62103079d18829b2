// Gives an imported PyTorch trace its sites. Events come in any order, so this is a second pass.
#ifndef ANALYZER_IMPORT_PYTORCH_ADD_SITES_H
#define ANALYZER_IMPORT_PYTORCH_ADD_SITES_H

#include "analyzer/import/pytorch/host_spans.h"

// Returns a copy of the import in which calls and GPU operations have their sites, and frees
// `reader`. If there are no stacks and no shapes, it returns `reader`. `origin_ns` is the file's
// time at which the run begins.
struct reader *add_sites(struct reader *reader, struct host_spans *spans, int64_t origin_ns,
                         struct error *error);

#endif
