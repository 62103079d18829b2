// The top of the report: the answer, and what to do.
#ifndef REPORTS_ANSWER_H
#define REPORTS_ANSWER_H

#include "reports/page.h"

#include <stdio.h>

void answer_print(FILE *out, const struct page *page);

#endif
