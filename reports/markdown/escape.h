// Prints text from a user or a trace so that Markdown shows it literally, never as markup.
#ifndef REPORTS_MARKDOWN_ESCAPE_H
#define REPORTS_MARKDOWN_ESCAPE_H

#include <stdio.h>

// The longest text of each kind that a report shows in full.
enum { LABEL_BYTES = 100, SHORT_NAME_BYTES = 500, SENTENCE_BYTES = 800 };

// Each of these cuts the text after about `most` bytes and marks the cut with an ellipsis. A
// nullptr text is empty. When memory runs out the text is left out, and error_had_oom becomes true.
void markdown_escape_text(FILE *out, const char *text, size_t most);
// Prints a code span. Inside a table, a `|` must be escaped even there.
void markdown_escape_code(FILE *out, const char *text, size_t most, bool in_table);
// Prints text for SVG or a line of raw HTML, where Markdown's backslash escapes have no effect.
void markdown_escape_html(FILE *out, const char *text, size_t most);

// Prints a report's title, "# KIND: SUBJECT, range RANGE". `range` may be nullptr.
void markdown_escape_title(FILE *out, const char *kind, const char *subject, const char *range);

#endif
