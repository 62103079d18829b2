// Finds uncoalesced access and bank conflicts, and the source line that they are on.
#ifndef ANALYZER_KERNELS_ACCESS_H
#define ANALYZER_KERNELS_ACCESS_H

#include "analyzer/model/kernel.h"

// Sets the access of the kernel and of each of its clusters. The kernel must have been judged.
void access_describe(struct kernel *kernel);

#endif
