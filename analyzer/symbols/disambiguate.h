// Makes the short names of different functions unique.
#ifndef ANALYZER_SYMBOLS_DISAMBIGUATE_H
#define ANALYZER_SYMBOLS_DISAMBIGUATE_H

#include "analyzer/model/catalog.h"

// Extends the short names that collide. Afterwards two functions share a short name only if they
// are the same symbol on different devices. Returns false when memory runs out.
bool distinct_names(struct function *functions, size_t count);

#endif
