// Renders the comparison of two runs as JSON.
#ifndef REPORTS_JSON_DIFF_H
#define REPORTS_JSON_DIFF_H

#include "analyzer/model/comparison.h"

#include <stdio.h>

// Only writing can fail, and the caller finds that with ferror.
void json_diff(FILE *out, const struct comparison *comparison);

#endif
