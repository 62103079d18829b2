// Keeps a Markdown report within GitHub's size limit for a pull request's comment.
#ifndef REPORTS_MARKDOWN_FIT_H
#define REPORTS_MARKDOWN_FIT_H

#include <stdio.h>

// Prints a whole report whose longest table has at most `rows` rows. It may be called repeatedly.
typedef void markdown_fit_renderer(FILE *out, void *context, size_t rows);

// Prints the report with `rows` rows, or with about as many as fit. Returns false, having written
// nothing, when memory runs out.
bool markdown_fit_print(FILE *out, markdown_fit_renderer *render, void *context, size_t rows);

#endif
