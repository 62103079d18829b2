// Grows and sorts arrays.
#include "schema/base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  size_t grown = MAX(wanted, MAX(2 * *capacity, 8));
  void *storage;
  memcpy(&storage, items, sizeof storage);
  storage = reallocarray(storage, grown, item_size);
  if (!storage) return false;
  memcpy(items, &storage, sizeof storage);
  *capacity = grown;
  return true;
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *)) {
  if (count > 1) qsort(items, count, item_size, compare);
}

int compare_integers(const void *a, const void *b) {
  return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}
