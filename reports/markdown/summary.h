// The top of the Markdown report: its title, what limits the program, and what to do about it.
#ifndef REPORTS_MARKDOWN_SUMMARY_H
#define REPORTS_MARKDOWN_SUMMARY_H

#include "analyzer/model/results.h"

#include <stdio.h>

void summary_print(FILE *out, const struct results *results);

#endif
