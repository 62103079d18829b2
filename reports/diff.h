// Renders a comparison. Each is false when memory runs out.
#ifndef REPORTS_DIFF_H
#define REPORTS_DIFF_H

#include "analyzer/model/comparison.h"

#include <stdio.h>

// Shows `top` functions, or as many as fit in a pull request's comment.
bool diff_markdown(FILE *out, const struct comparison *comparison, size_t top);
bool diff_json(FILE *out, const struct comparison *comparison);

#endif
