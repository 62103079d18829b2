// Renders a report into memory, with fewer rows each time, until it is small enough.
#include "reports/markdown/fit.h"

#include "schema/base/error.h"

#include <stdlib.h>
#include <sys/param.h>

enum { GITHUB_LIMIT_BYTES = 65536, MIN_ROW_BYTES = 60 };

bool markdown_fit_print(FILE *out, markdown_fit_renderer *render, void *context, size_t rows) {
  for (rows = MIN(rows, GITHUB_LIMIT_BYTES / MIN_ROW_BYTES);;) {
    char *text = nullptr;
    size_t size = 0;
    FILE *draft = open_memstream(&text, &size);
    if (draft) render(draft, context, rows);
    bool rendered = draft && !fclose(draft) && text && !error_had_oom(),
         done = !rendered || size < GITHUB_LIMIT_BYTES || !rows;
    if (rendered && done) fwrite(text, 1, size, out);
    free(text);
    if (done) return rendered;
    // Cut the rows in proportion to the excess, and by at least 5% so that the search ends soon.
    rows = MIN(rows * GITHUB_LIMIT_BYTES / size, rows * 19 / 20);
  }
}
