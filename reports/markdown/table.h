// Makes Markdown fit a pull request's comment, and its tables readable as plain text.
#ifndef REPORTS_MARKDOWN_TABLE_H
#define REPORTS_MARKDOWN_TABLE_H

#include <stdbool.h>
#include <stdio.h>

typedef void layout_renderer(FILE *out, void *context, size_t rows);

// Renders `rows` rows, or as many as fit. False when memory runs out.
bool layout_print(FILE *out, layout_renderer *render, void *context, size_t rows);

#endif
