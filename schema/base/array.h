// Growable arrays whose allocations are checked, and helpers for sorting and comparing.
#ifndef SCHEMA_BASE_ARRAY_H
#define SCHEMA_BASE_ARRAY_H

#include <stddef.h>
#include <sys/param.h>

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof *(fixed))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// A growable array. A zeroed one is empty, and free(items) releases it.
#define ARRAY(type)                                                                                \
  struct {                                                                                         \
    type *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }

// Both evaluate to false when memory runs out, and then leave the array unchanged.
#define ARRAY_RESERVE(array, wanted)                                                               \
  (((array)->items && (wanted) <= (array)->capacity) ||                                            \
   array_grow(&(array)->items, &(array)->capacity, wanted, sizeof(typeof(*(array)->items))))
#define ARRAY_PUSH(array, ...)                                                                     \
  (ARRAY_RESERVE(array, (array)->count + 1) &&                                                     \
   ((array)->items[(array)->count++] = (__VA_ARGS__), true))

// Grows the storage to hold at least `wanted` items. `items` is the address of the array's pointer.
bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

// Like qsort, but it accepts an empty array whose pointer is nullptr.
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));

// A comparator for array_sort that orders items by their first member, an int64_t.
int compare_integers(const void *a, const void *b);

#endif
