// Only configurations with the same budget are folded, so that a row's verdict holds for all of it.
#include "reports/page.h"

#include <stdlib.h>

enum { FOLD_ABOVE_CONFIGS = 4 };

struct symbol {
  int64_t configs, device;
  bool spread;                 // over several GPUs
  size_t places[BUDGET_COUNT]; // each is a row's index plus one
};

static int compare_rows(const void *left, const void *right) {
  const struct kernel_row *a = left, *b = right;
  return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->kernel, b->kernel);
}

// Leaves in `row_of` the index of each row's heaviest kernel.
static void fold(struct page *page, struct symbol *symbols) {
  const struct kernel *kernels = page->results->kernels.items,
                      *end = kernels + page->results->kernels.count;
  for (const struct kernel *kernel = kernels; kernel < end; kernel++) {
    struct symbol *symbol = &symbols[kernel->function->symbol];
    symbol->spread |= symbol->configs++ && symbol->device != kernel->config->device;
    symbol->device = kernel->config->device;
  }
  for (const struct kernel *kernel = kernels; kernel < end; kernel++) {
    struct symbol *symbol = &symbols[kernel->function->symbol];
    size_t *place = &symbol->places[kernel->verdict.budget];
    if (!*place || (symbol->configs <= FOLD_ABOVE_CONFIGS && !symbol->spread)) {
      page->rows[page->row_count].kernel = kernel;
      *place = ++page->row_count;
    }
    struct kernel_row *row = &page->rows[*place - 1];
    row->total_ns += kernel->config->total_ns;
    row->launches += kernel->config->launches;
    row->devices |= UINT64_C(1) << kernel->config->device;
    row->configs++;
    page->row_of[kernel - kernels] = (size_t)(row->kernel - kernels);
  }
}

bool page_open(struct page *page, const struct results *results, size_t top) {
  size_t count = results->kernels.count, *sorted = calloc(count + 1, sizeof *sorted);
  struct symbol *symbols = calloc(results->tables->of[TABLE_STRINGS].count + 1, sizeof *symbols);
  *page = (struct page){results, calloc(count + 1, sizeof *page->rows),
                        .row_of = calloc(count + 1, sizeof *page->row_of)};
  bool opened = sorted && symbols && page->rows && page->row_of;
  if (opened) {
    fold(page, symbols);
    array_sort(page->rows, page->row_count, sizeof *page->rows, compare_rows);
    for (size_t row = 0; row < page->row_count; row++)
      sorted[page->rows[row].kernel - results->kernels.items] = row;
    for (size_t i = 0; i < count; i++) page->row_of[i] = sorted[page->row_of[i]];
    page->shown = MIN(top, page->row_count);
  }
  free(sorted);
  free(symbols);
  return opened;
}

void page_free(struct page *page) {
  free(page->rows);
  free(page->row_of);
}
