// What one Markdown report shows. The table of kernels and the charts number its rows alike.
#ifndef REPORTS_PAGE_H
#define REPORTS_PAGE_H

#include "analyzer/model/results.h"

struct page {
  const struct results *results;
  const struct kernel_group *rows; // by falling time
  size_t row_count, shown;
  const char *chart_stem;        // how the charts' file names start, or NULL if there are none
  const struct excerpt *excerpt; // for the charts
};

// Shows at most `top` rows, and no charts.
static inline struct page page_of(const struct results *results, size_t top) {
  size_t count = results->rows.groups.count;
  return (struct page){results, results->rows.groups.items, count, MIN(top, count)};
}

// Returns the number of a kernel's row in the table, or 0 if that is not shown.
static inline size_t page_number(const struct page *page, const struct kernel *kernel) {
  const struct results *results = page->results;
  size_t row = (size_t)results->rows.group_of_kernel[kernel - results->kernels.items];
  return row < page->shown ? row + 1 : 0;
}

#endif
