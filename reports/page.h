// What one report shows: its rows of kernels, which the table and the figures number alike.
#ifndef REPORTS_PAGE_H
#define REPORTS_PAGE_H

#include "analyzer/model/results.h"

// One kernel, or all of a function's that share a budget, if it has many or runs on several GPUs.
struct kernel_row {
  const struct kernel *kernel; // the heaviest, if there are several
  int64_t total_ns, launches, configs;
  uint64_t devices; // a bit for each
};

struct page {
  const struct results *results;
  struct kernel_row *rows; // by falling time
  size_t row_count, shown;
  size_t *row_of;                // for each kernel
  const char *chart_stem;        // how the figures' file names start, or NULL if there are none
  const struct excerpt *excerpt; // for the figures
};

// False when memory runs out. It needs page_free even then.
bool page_open(struct page *page, const struct results *results, size_t top);
void page_free(struct page *page);

// Its number in the table, or 0 if it is not shown.
static inline size_t page_number(const struct page *page, const struct kernel *kernel) {
  size_t row = page->row_of[kernel - page->results->kernels.items];
  return row < page->shown ? row + 1 : 0;
}

#endif
