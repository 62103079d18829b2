// Draws the roofline chart. Kernels use arithmetic pipes whose peaks differ widely, so both axes
// are relative to each kernel's own pipe. One roof then serves all kernels, and its ridge is at an
// intensity of 1.
#include "reports/charts/roofline.h"

#include "analyzer/model/format.h"
#include "analyzer/model/statistics.h"
#include "reports/charts/svg.h"

enum {
  LEFT = 70,
  RIGHT = 476,
  TOP = SVG_TOP + 22,
  BOTTOM = 390,
  LIST = 524,
  RADIUS = 9,
  DOT_RADIUS = 5,
  NAME_BYTES = 36
};
enum { DECADES_LEFT = 2, DECADES_RIGHT = 2, DECADES_DOWN = 3 };

struct point {
  double x, y;
};

static double distance(struct point a, struct point b) {
  return root_sum_square(a.x - b.x, a.y - b.y);
}

// Both axes are logarithmic, and a point outside the plot is moved to its edge.
static struct point place(double intensity, double share) {
  return (struct point){LEFT + (RIGHT - LEFT) * clamp_share((log10(intensity) + DECADES_LEFT) /
                                                            (DECADES_LEFT + DECADES_RIGHT)),
                        TOP + (BOTTOM - TOP) * fmax(fmin(-log10(share) / DECADES_DOWN, 1), 0)};
}

// A kernel whose intensity is off the scale is drawn at the edge, still at its true distance below
// the roof.
static struct point place_kernel(const struct roofline *roofline) {
  double intensity = fmin(fmax(roofline->pipe_share / roofline->dram_share, pow(10, -DECADES_LEFT)),
                          pow(10, DECADES_RIGHT));
  return place(intensity, fmin(intensity, 1) * roofline->share_of_roof);
}

static void draw_frame(FILE *out) {
  for (int decade = -DECADES_LEFT; decade <= DECADES_RIGHT; decade++) {
    double x = place(pow(10, decade), 1).x;
    svg_rule(out, x, TOP, x, BOTTOM);
    svg_text(out, x, BOTTOM + 24, "faint middle", "%s%g",
             decade == -DECADES_LEFT   ? "≤"
             : decade == DECADES_RIGHT ? "≥"
                                       : "",
             pow(10, decade));
  }
  for (int decade = 0; decade <= DECADES_DOWN; decade++) {
    double y = place(1, pow(10, -decade)).y;
    svg_rule(out, LEFT, y, RIGHT, y);
    svg_text(out, LEFT - 14, y + 4, "faint end", "%s%g%%", decade == DECADES_DOWN ? "≤" : "",
             100 * pow(10, -decade));
  }
  struct point foot = place(pow(10, -DECADES_LEFT), pow(10, -DECADES_LEFT)), ridge = place(1, 1);
  fprintf(out, "<path class=\"roof\" d=\"M%g %gL%g %gH%d\"/>\n", foot.x, foot.y, ridge.x, ridge.y,
          RIGHT);
  svg_text(out, (foot.x + ridge.x) / 2 - 20, (foot.y + ridge.y) / 2 - 12, "end", "DRAM roof");
  svg_text(out, (ridge.x + RIGHT) / 2, TOP - 12, "middle", "Arithmetic roof");
  svg_text(out, SVG_MARGIN, TOP - 12, "faint", "Share of the arithmetic peak");
  svg_text(out, (LEFT + RIGHT) / 2.0, BOTTOM + 44, "faint middle",
           "Arithmetic for each DRAM byte, where 1 is the ridge");
}

struct spots {
  size_t count;
  struct point items[2 * SVG_MAX_KERNELS]; // the kernels' dots, and then their numbers
};

// Finds the nearest spot around a dot that is clear of the other dots and labels, and reserves it.
static struct point place_label(struct point dot, struct spots *taken) {
  enum { DIRECTIONS = 12, CLEARANCE = 13 };
  for (int tries = 0;; tries++) {
    int ring = tries / DIRECTIONS;
    double reach = CLEARANCE + 1 + 6 * ring, angle = 2 * M_PI * tries / DIRECTIONS;
    struct point at = {dot.x + reach * cos(angle), dot.y + reach * sin(angle)};
    bool clear =
        at.x > LEFT && at.x < RIGHT + CLEARANCE + 2 && at.y > TOP + RADIUS && at.y < BOTTOM;
    for (size_t i = 0; clear && i < taken->count; i++)
      clear = distance(at, taken->items[i]) >= CLEARANCE;
    if (clear) return taken->items[taken->count++] = at;
  }
}

static void draw_dot(FILE *out, struct point at, int radius, const struct kernel *kernel) {
  fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"%s\"/>\n", at.x, at.y, radius,
          svg_budget_colours[kernel->verdict.budget]);
}

static void draw_list(FILE *out, const struct page *page, const size_t *rows, size_t count) {
  bool budgets[BUDGET_COUNT] = {false};
  svg_text(out, SVG_WIDTH - SVG_MARGIN, TOP - 12, "faint end", "Of its roof");
  for (size_t i = 0; i < count; i++) {
    const struct kernel *kernel = page->rows[rows[i]].heaviest;
    struct point at = {LIST + RADIUS, TOP + 8 + (double)i * (SVG_LINE + 1)};
    draw_dot(out, at, RADIUS, kernel);
    svg_text(out, at.x, at.y + 4, "on", "%zu", rows[i] + 1);
    svg_name(out, at.x + 16, at.y + 4, kernel->function->short_name, NAME_BYTES);
    svg_text(out, SVG_WIDTH - SVG_MARGIN, at.y + 4, "end", "%s",
             format_percent(kernel->roofline.share_of_roof).text);
    budgets[kernel->verdict.budget] = true;
  }
  struct svg_legend legend = {LIST, LIST, BOTTOM + 24};
  svg_budget_keys(out, &legend, budgets);
}

bool chart_roofline_has_data(const struct page *page) {
  for (size_t i = 0; i < MIN(page->shown, SVG_MAX_KERNELS); i++)
    if (page->rows[i].heaviest->roofline.known) return true;
  return false;
}

void chart_roofline_draw(FILE *out, const struct page *page) {
  svg_begin(out, BOTTOM + 60, "Roofline",
            "A kernel at a roof gains only from less work. One far below waits, leaves SMs idle, "
            "or is limited by something else.");
  draw_frame(out);
  struct spots spots = {};
  size_t rows[SVG_MAX_KERNELS], count = 0;
  for (size_t i = 0; i < MIN(page->shown, SVG_MAX_KERNELS); i++) {
    if (!page->rows[i].heaviest->roofline.known) continue;
    spots.items[spots.count++] = place_kernel(&page->rows[i].heaviest->roofline);
    rows[count++] = i;
  }
  for (size_t i = 0; i < count; i++) {
    struct point dot = spots.items[i], label = place_label(dot, &spots);
    double short_of = 1 - 7 / distance(label, dot);
    svg_rule(out, dot.x, dot.y, dot.x + short_of * (label.x - dot.x),
             dot.y + short_of * (label.y - dot.y));
    svg_text(out, label.x, label.y + 4, "middle small", "%zu", rows[i] + 1);
  }
  // The dots are drawn in reverse, so that the kernels with the most time end up on top.
  for (size_t i = count; i--;)
    draw_dot(out, spots.items[i], DOT_RADIUS, page->rows[rows[i]].heaviest);
  draw_list(out, page, rows, count);
  svg_end(out);
}
