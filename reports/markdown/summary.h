// The top of the report: the answer, and what to do.
#ifndef REPORTS_MARKDOWN_SUMMARY_H
#define REPORTS_MARKDOWN_SUMMARY_H

#include "analyzer/model/results.h"

#include <stdio.h>

void summary_print(FILE *out, const struct results *results);

#endif
