// The table of kernel time by family, and how near each family's operators are to their roofs.
#ifndef REPORTS_MARKDOWN_FAMILIES_H
#define REPORTS_MARKDOWN_FAMILIES_H

#include "analyzer/model/results.h"

#include <stdio.h>

// Prints nothing for a program whose kernels are mostly of no known family, or all of one.
void families_print_table(FILE *out, const struct results *results);
// Prints the sentence on the main phase's arithmetic, if that is known.
void families_print_arithmetic(FILE *out, const struct results *results);

#endif
