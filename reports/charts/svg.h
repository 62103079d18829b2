// What the charts share: the frame, text and shapes, colours and the legend. Lengths are in pixels.
#ifndef REPORTS_CHARTS_SVG_H
#define REPORTS_CHARTS_SVG_H

#include "analyzer/model/results.h"

#include <stdio.h>

enum { SVG_WIDTH = 900, SVG_MARGIN = 16, SVG_TOP = 62, SVG_LINE = 20 };

// A chart with an entry for each kernel covers at most this many of the table's first rows.
enum { SVG_MAX_KERNELS = 14 };

extern const char *const svg_budget_colours[BUDGET_COUNT];

// Starts a chart, which svg_end finishes. The title must need no XML escapes.
void svg_begin(FILE *out, int height, const char *title, const char *caption);
void svg_end(FILE *out);

// `classes` is any of `faint`, `middle`, `end`, `small` and `code`, or `on` for text on a coloured
// shape. The text is escaped, and cut at 255 bytes.
[[gnu::format(printf, 5, 6)]] void svg_text(FILE *out, double x, double y, const char *classes,
                                            const char *format, ...);
// Draws a name from the trace in a fixed-width font, cut after about `most` bytes.
void svg_name(FILE *out, double x, double y, const char *text, size_t most);
void svg_box(FILE *out, double x, double y, double width, double height, const char *colour);
void svg_rule(FILE *out, double x1, double y1, double x2, double y2);

// Where the legend's next entry goes. Entries run from left to right, and wrap back to `left`.
struct svg_legend {
  double left, x, y;
};
// Adds one entry to the legend.
void svg_key(FILE *out, struct svg_legend *legend, const char *colour, const char *words);
// Adds an entry for each budget that the chart shows.
void svg_budget_keys(FILE *out, struct svg_legend *legend, const bool shown[BUDGET_COUNT]);

#endif
