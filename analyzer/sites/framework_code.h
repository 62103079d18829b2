// Tells from the files of a Python stack which parts of a framework it is in.
#ifndef ANALYZER_SITES_FRAMEWORK_CODE_H
#define ANALYZER_SITES_FRAMEWORK_CODE_H

#include "analyzer/model/sites.h"

// Returns the bits of `enum framework_code` that this one frame has, without those of its callers.
unsigned framework_code_of(const struct tables *tables, const struct frame *frame);

#endif
