// Draws the timeline, with a lane for each stream. Operations keep their true widths, so a run of
// tiny kernels with gaps between them looks pale.
#include "reports/charts/timeline.h"

#include "analyzer/model/format.h"
#include "reports/charts/svg.h"

#include <inttypes.h>

enum {
  MAX_LANES = 12,
  LANE_HEIGHT = 30,
  LANE_PITCH = 38,
  LEFT = 140,
  RIGHT = SVG_WIDTH - 2 * SVG_MARGIN,
  NUMBERED_WIDTH = 14
};
#define COPY_COLOUR "#a592ea"

struct lanes {
  size_t count;
  bool overflow; // there are more streams than lanes, and the last lane takes the rest
  int64_t streams[MAX_LANES];
};

// Returns the stream's lane, adding one if need be. Lanes are sorted by stream, so the answer is
// final only once every stream has been seen.
static size_t find_lane(struct lanes *lanes, int64_t stream) {
  size_t at = 0;
  while (at < lanes->count && lanes->streams[at] < stream) at++;
  if (at < lanes->count && lanes->streams[at] == stream) return at;
  lanes->overflow |= lanes->count == MAX_LANES;
  if (at == MAX_LANES) return at - 1;
  lanes->count += !lanes->overflow;
  for (size_t i = lanes->count - 1; i > at; i--) lanes->streams[i] = lanes->streams[i - 1];
  lanes->streams[at] = stream;
  return at;
}

static double place(const struct span *span, double at_ns) {
  return LEFT + (RIGHT - LEFT) * clamp_share((at_ns - (double)span->start_ns) /
                                             (double)(span->end_ns - span->start_ns));
}

static void draw_axis(FILE *out, const struct span *span, double bottom) {
  double length_ns = (double)(span->end_ns - span->start_ns),
         tick_ns = pow(10, floor(log10(length_ns)));
  tick_ns = fmax(tick_ns / (length_ns < 2 * tick_ns ? 5 : length_ns < 4 * tick_ns ? 2 : 1), 1);
  for (int i = 0; i * tick_ns <= length_ns; i++) {
    double x = place(span, (double)span->start_ns + i * tick_ns);
    svg_rule(out, x, SVG_TOP, x, bottom);
    svg_text(out, x, bottom + 16, "faint middle", "%s", format_duration(i * tick_ns).text);
  }
}

static void name_lanes(FILE *out, const struct results *results, const struct lanes *lanes) {
  for (size_t i = 0; i < lanes->count; i++) {
    const struct stream *stream = tables_row(results->tables, TABLE_STREAMS, lanes->streams[i]);
    double y = SVG_TOP + (double)i * LANE_PITCH + 24;
    if (lanes->overflow && i == MAX_LANES - 1)
      svg_text(out, SVG_MARGIN, y, "", "Other streams");
    else
      svg_text(out, SVG_MARGIN, y, "", "GPU %" PRId64 ", stream %" PRId64, stream->device,
               stream->cuda_id);
  }
}

bool chart_timeline_has_data(const struct page *page) {
  return page->excerpt->operations.count &&
         page->excerpt->span.end_ns > page->excerpt->span.start_ns;
}

void chart_timeline_draw(FILE *out, const struct page *page) {
  const struct excerpt *excerpt = page->excerpt;
  const struct excerpt_operation *first = excerpt->operations.items,
                                 *end = first + excerpt->operations.count;
  struct lanes lanes = {};
  for (const struct excerpt_operation *operation = first; operation < end; operation++)
    find_lane(&lanes, operation->stream);
  int bottom = SVG_TOP + (int)lanes.count * LANE_PITCH;
  static const char *const titles[2][2] = {
      {"From the first GPU operation to the last", "The first GPU operations"},
      {"One step of the largest phase", "The start of one step of the largest phase"}};
  svg_begin(out, bottom + 56, titles[excerpt->is_step][excerpt->is_cut],
            "Colour is what limits a kernel, a number is its row in the table, and a gap is an "
            "idle stream.");
  draw_axis(out, &excerpt->span, bottom);
  name_lanes(out, page->results, &lanes);
  bool budgets[BUDGET_COUNT] = {false}, copies = false;
  for (const struct excerpt_operation *operation = first; operation < end; operation++) {
    const struct kernel *kernel = operation->kernel;
    double x = place(&excerpt->span, (double)operation->start_ns),
           width = place(&excerpt->span, (double)operation->end_ns) - x,
           y = SVG_TOP + 4 + (double)find_lane(&lanes, operation->stream) * LANE_PITCH;
    *(kernel ? &budgets[kernel->verdict.budget] : &copies) = true;
    bool numbered = kernel && width >= NUMBERED_WIDTH && page_number(page, kernel);
    svg_box(out, x, y, width >= NUMBERED_WIDTH ? width - 0.5 : fmax(width, 0.01), LANE_HEIGHT,
            kernel ? svg_budget_colours[kernel->verdict.budget] : COPY_COLOUR);
    if (numbered) svg_text(out, x + width / 2, y + 19, "on", "%zu", page_number(page, kernel));
  }
  struct svg_legend legend = {SVG_MARGIN, SVG_MARGIN, bottom + 42};
  svg_budget_keys(out, &legend, budgets);
  if (copies) svg_key(out, &legend, COPY_COLOUR, "copy or set");
  svg_end(out);
}
