// Tells from the name of a library's kernel what kind of work it does.
#ifndef ANALYZER_SYMBOLS_KERNEL_FAMILY_H
#define ANALYZER_SYMBOLS_KERNEL_FAMILY_H

#include "analyzer/model/catalog.h"

// The function must have its library, its task and its part in a model. `bare_name` has no return
// type and no parameters.
void kernel_family_describe(struct function *function, const char *bare_name);

#endif
