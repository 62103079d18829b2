// The top of the report: the answer, and what to do.
#ifndef REPORTS_ANSWER_H
#define REPORTS_ANSWER_H

#include "analyzer/results.h"

#include <stdio.h>

void answer_print(FILE *out, const struct results *results);

#endif
