// Writes the SVG elements that all charts use.
#include "reports/charts/svg.h"

#include "reports/labels.h"
#include "reports/markdown/escape.h"

#include <stdarg.h>
#include <string.h>

// Each colour is light enough for black text on it, and dark enough to show on white.
const char *const svg_budget_colours[BUDGET_COUNT] = {
    [BUDGET_UNKNOWN] = "#999",        [BUDGET_COMPUTE] = "#56b4e9",
    [BUDGET_BANDWIDTH] = "#3cc495",   [BUDGET_LATENCY] = "#f0c330",
    [BUDGET_UNDERFILLED] = "#f2734f", [BUDGET_COMMUNICATION] = "#e08cc0"};

// A chart paints its own background. It can ask only for the browser's light or dark preference,
// and the page around it may have the other theme.
static const char style[] =
    "text{font:13px sans-serif;fill:#1f2328}.title{font-weight:bold;font-size:15px}"
    ".faint{fill:#59636e}.code{font:12px monospace}.middle{text-anchor:middle}.end{text-anchor:end}"
    ".ground{fill:#fff;stroke:#d1d9e0}line{stroke:#d1d9e0}"
    ".roof{fill:none;stroke:#1f2328;stroke-width:2}circle{stroke:#fff}\n"
    "@media(prefers-color-scheme:dark){text{fill:#f0f6fc}.faint{fill:#9198a1}"
    ".ground{fill:#0d1117;stroke:#3d444d}line{stroke:#3d444d}"
    ".roof{stroke:#f0f6fc}circle{stroke:#0d1117}}\n"
    ".small{font-size:11px}.on{fill:#000;font-size:11px;text-anchor:middle}";

void svg_begin(FILE *out, int height, const char *title, const char *caption) {
  fprintf(out,
          "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
          "%d\" role=\"img\">\n"
          "<title>%s</title>\n<style>%s</style>\n<rect class=\"ground\" x=\".5\" y=\".5\" "
          "width=\"%d\" height=\"%d\" rx=\"6\"/>\n",
          SVG_WIDTH, height, SVG_WIDTH, height, title, style, SVG_WIDTH - 1, height - 1);
  svg_text(out, SVG_MARGIN, 26, "title", "%s", title);
  svg_text(out, SVG_MARGIN, 26 + SVG_LINE, "faint", "%s", caption);
}

void svg_end(FILE *out) { fputs("</svg>\n", out); }

static void open_text(FILE *out, double x, double y, const char *classes) {
  fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, classes);
}

void svg_text(FILE *out, double x, double y, const char *classes, const char *format, ...) {
  char text[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  open_text(out, x, y, classes);
  markdown_escape_html(out, text, sizeof text);
  fputs("</text>\n", out);
}

void svg_name(FILE *out, double x, double y, const char *text, size_t most) {
  open_text(out, x, y, "code");
  markdown_escape_html(out, text, most);
  fputs("</text>\n", out);
}

void svg_box(FILE *out, double x, double y, double width, double height, const char *colour) {
  fprintf(out, "<rect x=\"%.2f\" y=\"%g\" width=\"%.2f\" height=\"%g\" fill=\"%s\"/>\n", x, y,
          width, height, colour);
}

void svg_rule(FILE *out, double x1, double y1, double x2, double y2) {
  fprintf(out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n", x1, y1, x2, y2);
}

void svg_key(FILE *out, struct svg_legend *legend, const char *colour, const char *words) {
  enum { SWATCH = 12, LETTER = 7, GAP = 36 };
  double width = GAP + LETTER * (double)strlen(words);
  if (legend->x + width > SVG_WIDTH)
    *legend = (struct svg_legend){legend->left, legend->left, legend->y + SVG_LINE};
  svg_box(out, legend->x, legend->y - SWATCH + 1, SWATCH, SWATCH, colour);
  svg_text(out, legend->x + SWATCH + 5, legend->y, "", "%.60s", words);
  legend->x += width;
}

void svg_budget_keys(FILE *out, struct svg_legend *legend, const bool shown[BUDGET_COUNT]) {
  for (enum budget budget = 0; budget < BUDGET_COUNT; budget++)
    if (shown[budget]) svg_key(out, legend, svg_budget_colours[budget], budget_labels[budget].name);
}
