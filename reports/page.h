// What one Markdown report shows. The table of kernels and the charts number its rows alike.
#ifndef REPORTS_PAGE_H
#define REPORTS_PAGE_H

#include "analyzer/model/results.h"

// The report says a higher Amdahl's limit than this in words.
enum { LARGEST_SHOWN_LIMIT = 100 };

struct page {
  const struct results *results;
  const struct kernel_group *rows; // by falling time
  size_t row_count, shown;
  size_t apart_count;            // rows of kernels that run in no step, which follow the others
  const char *chart_stem;        // how the charts' file names start, or nullptr if there are none
  const struct excerpt *excerpt; // for the charts
};

// Shows at most `top` rows, and no charts.
static inline struct page page_of(const struct results *results, size_t top) {
  const struct kernel_group *rows = results->rows.groups.items;
  size_t all = results->rows.groups.count, count = all;
  while (results->plan.phase_count && count && !rows[count - 1].primary.launches) count--;
  return (struct page){results, rows, count, MIN(top, count), all - count};
}

// Returns the number of a kernel's row in the table, or 0 if that is not shown.
static inline size_t page_number(const struct page *page, const struct kernel *kernel) {
  const struct results *results = page->results;
  size_t row = (size_t)results->rows.group_of_kernel[kernel - results->kernels.items];
  return row < page->shown ? row + 1 : 0;
}

#endif
