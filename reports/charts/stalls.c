// Draws a stacked bar of stall reasons for each kernel. The reasons with the largest shares over
// all bars get a colour each, and the rest share one.
#include "reports/charts/stalls.h"

#include "reports/charts/svg.h"

#include <string.h>

enum {
  LEFT = 350,
  RIGHT = SVG_WIDTH - SVG_MARGIN,
  PITCH = 24,
  NAME_BYTES = 38,
  LABELLED_WIDTH = 30,
  MAX_REASONS = 64
};

static const char *const colours[] = {"#6ea8fe", "#f2a65a", "#57c4ad", "#e58fc4",
                                      "#c3cf5a", "#b49cf0", "#ee7b73"};
#define OTHER_COLOUR "#999"

struct reasons {
  size_t count;
  struct stall_share items[MAX_REASONS];
};

static int compare_weights(const void *left, const void *right) {
  const struct stall_share *a = left, *b = right;
  return COMPARE(b->share, a->share) ?: strcmp(a->words, b->words);
}

// Reasons are told apart by their description, so those that read the same are added together.
static void add_mix(struct reasons *reasons, const struct stall_mix *mix) {
  for (const struct stall_share *stall = mix->shares.items;
       stall < mix->shares.items + mix->shares.count; stall++) {
    size_t at = 0;
    while (at < reasons->count && strcmp(reasons->items[at].words, stall->words) != 0) at++;
    if (at == MAX_REASONS) continue;
    if (at == reasons->count)
      reasons->items[reasons->count++] = (struct stall_share){.words = stall->words};
    reasons->items[at].share += stall->share;
  }
}

// After the coloured reasons, one more segment fills the rest of the bar.
static void draw_bar(FILE *out, const struct reasons *reasons, const struct stall_mix *mix,
                     double y) {
  double x = LEFT;
  for (size_t i = 0; i <= reasons->count; i++) {
    double share = i < reasons->count ? 0 : fmax(RIGHT - x, 0) / (RIGHT - LEFT);
    for (size_t k = 0; i < reasons->count && k < mix->shares.count; k++)
      if (!strcmp(mix->shares.items[k].words, reasons->items[i].words))
        share += mix->shares.items[k].share;
    double width = share * (RIGHT - LEFT);
    if (width >= 0.01)
      svg_box(out, x, y, width, PITCH - 4, i < reasons->count ? colours[i] : OTHER_COLOUR);
    if (width >= LABELLED_WIDTH) svg_text(out, x + width / 2, y + 14, "on", "%.0f%%", 100 * share);
    x += width;
  }
}

bool chart_stalls_has_data(const struct page *page) {
  for (size_t i = 0; i < MIN(page->shown, SVG_MAX_KERNELS); i++)
    if (page->rows[i].heaviest->stalls->shares.count) return true;
  return false;
}

void chart_stalls_draw(FILE *out, const struct page *page) {
  struct reasons reasons = {};
  int bars = 0;
  for (size_t i = 0; i < MIN(page->shown, SVG_MAX_KERNELS); i++) {
    if (!page->rows[i].heaviest->stalls->shares.count) continue;
    add_mix(&reasons, page->rows[i].heaviest->stalls);
    bars++;
  }
  array_sort(reasons.items, reasons.count, sizeof *reasons.items, compare_weights);
  reasons.count = MIN(reasons.count, COUNT_OF(colours));
  svg_begin(out, SVG_TOP + bars * PITCH + 4 * SVG_LINE + SVG_MARGIN, "Why warps wait",
            "Shares of each kernel's stalls. They matter most where its limit is latency.");
  double y = SVG_TOP;
  for (size_t i = 0; i < MIN(page->shown, SVG_MAX_KERNELS); i++) {
    const struct kernel *kernel = page->rows[i].heaviest;
    if (!kernel->stalls->shares.count) continue;
    svg_text(out, SVG_MARGIN + 16, y + 15, "faint end", "%zu", i + 1);
    svg_name(out, SVG_MARGIN + 24, y + 15, kernel->function->short_name, NAME_BYTES);
    draw_bar(out, &reasons, kernel->stalls, y);
    y += PITCH;
  }
  struct svg_legend legend = {SVG_MARGIN, SVG_MARGIN, y + SVG_LINE};
  for (size_t i = 0; i < reasons.count; i++)
    svg_key(out, &legend, colours[i], reasons.items[i].words);
  svg_key(out, &legend, OTHER_COLOUR, "other reasons");
  svg_end(out);
}
