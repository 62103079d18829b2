// What the figures share: the frame, the colours and the legend.
#ifndef REPORTS_CHARTS_SVG_H
#define REPORTS_CHARTS_SVG_H

#include "analyzer/model/results.h"

#include <stdio.h>

enum { SVG_WIDTH = 900, SVG_MARGIN = 16, SVG_TOP = 62, SVG_LINE = 20 };

extern const char *const budget_colours[BUDGET_COUNT];

// The title and the caption must need no escapes. End the figure with svg_end.
void svg_begin(FILE *out, int height, const char *title, const char *caption);
void svg_end(FILE *out);

// The classes are: `faint`, `middle`, `end`, `small`, `code`, or `on` for text on a colour.
__attribute__((format(printf, 5, 6))) void svg_text(FILE *out, double x, double y,
                                                    const char *classes, const char *format, ...);
// For a user's text, which is cut at `most` bytes.
void svg_name(FILE *out, double x, double y, const char *text, size_t most);
void svg_box(FILE *out, double x, double y, double width, double height, const char *colour);
void svg_rule(FILE *out, double x1, double y1, double x2, double y2);

// Legend entries flow from left to right, and wrap.
struct legend {
  double left, x, y;
};
void svg_key(FILE *out, struct legend *legend, const char *colour, const char *words);
void svg_budget_keys(FILE *out, struct legend *legend, const bool shown[BUDGET_COUNT]);

#endif
