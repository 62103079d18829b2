// Renders the comparison of two runs as Markdown.
#ifndef REPORTS_MARKDOWN_DIFF_H
#define REPORTS_MARKDOWN_DIFF_H

#include "analyzer/model/comparison.h"

#include <stdio.h>

// Lists at most `top` changed functions, and fewer if they would not fit in a pull request's
// comment. Returns false, having written nothing, when memory runs out.
bool markdown_diff(FILE *out, const struct comparison *comparison, size_t top);

#endif
