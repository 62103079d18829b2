// Converts, ahead of an export, every text that a record can refer to.
#include "reports/export/source.h"

#include <stdlib.h>

bool source_texts_convert(struct source_texts *texts, const struct results *results,
                          source_text_converter *convert) {
  size_t strings = results->tables->of[TABLE_STRINGS].count,
         all = strings + results->catalog.functions.count;
  *texts = (struct source_texts){strings, .items = calloc(all + 1, sizeof *texts->items)};
  for (; texts->items && texts->count < all; texts->count++) {
    size_t at = texts->count;
    texts->items[at] =
        convert(at < strings ? tables_string(results->tables, (int64_t)at)
                             : results->catalog.functions.items[at - strings].short_name);
    if (!texts->items[at]) return false;
  }
  return texts->items;
}

void source_texts_free(struct source_texts *texts) {
  for (size_t i = 0; i < texts->count; i++) free(texts->items[i]);
  free(texts->items);
}
