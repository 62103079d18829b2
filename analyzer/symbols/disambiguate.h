// Tells apart functions whose short names collide.
#ifndef ANALYZER_SYMBOLS_DISAMBIGUATE_H
#define ANALYZER_SYMBOLS_DISAMBIGUATE_H

#include "analyzer/model/results.h"

// Afterwards only one symbol's functions share a short name. False when memory runs out.
bool distinct_names(struct function *functions, size_t count);

#endif
