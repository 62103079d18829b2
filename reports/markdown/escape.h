// Puts figures and users' text into Markdown, so that figures read well and text stays text.
#ifndef REPORTS_MARKDOWN_ESCAPE_H
#define REPORTS_MARKDOWN_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>

enum { LABEL_BYTES = 100, SHORT_NAME_BYTES = 500, SENTENCE_BYTES = 800 };

// A figure as short text, for use within one expression. One that is not known is a dash.
struct figure {
  char text[48];
};

struct figure figure_percent(double share);
struct figure figure_time(double ns);
struct figure figure_bytes(double bytes);
struct figure figure_flops(double operations);
struct figure figure_count(double count);
struct figure figure_mean(double count);
struct figure figure_change(double ns);
struct figure figure_growth(double share);
struct figure figure_factor(double factor);
struct figure figure_bar(double share);

// Each cuts the text at `most` bytes. A NULL text is empty.
void markup_text(FILE *out, const char *text, size_t most);
void markup_code(FILE *out, const char *text, size_t most, bool in_table);
// The first line of a report. `range` may be NULL.
void markup_heading(FILE *out, const char *kind, const char *subject, const char *range);
// For SVG or a line of raw HTML, in which Markdown's escapes mean nothing.
void markup_html(FILE *out, const char *text, size_t most);

#endif
