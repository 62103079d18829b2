// Ranks a function's source lines by their share of its stalls. Each line gets a stall mix of its
// own, and is listed only if that has enough PC samples to be trusted.
#include "analyzer/kernels/hot_lines.h"

#include "analyzer/kernels/stalls.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HOT_LINES = 10 };

static int compare_lines(const void *left, const void *right) {
  const struct hot_line *a = left, *b = right;
  return COMPARE(b->share, a->share) ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

bool lines_find(struct function *function, const struct tables *tables, const struct line *rows,
                size_t count) {
  bool done = true;
  function->has_line_information = true;
  for (const struct line *row = rows, *first = rows; done && row < rows + count; first = row) {
    struct stall_mix mix = {};
    for (; row < rows + count && row->file == first->file && row->line == first->line; row++)
      done &= stalls_add(&mix, tables_string(tables, row->reason), row->samples);
    stalls_conclude(&mix);
    if (mix.leading && function->stalls.shares.count)
      done &= ARRAY_PUSH(
          &function->lines,
          (struct hot_line){tables_string(tables, first->file), first->line,
                            clamp_share((double)mix.total / (double)function->stalls.total),
                            *mix.leading});
    free(mix.shares.items);
  }
  array_sort(function->lines.items, function->lines.count, sizeof(struct hot_line), compare_lines);
  function->lines.count = MIN(function->lines.count, MAX_HOT_LINES);
  return done;
}
