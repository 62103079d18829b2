// The one checked way to grow an array, and small helpers that go with arrays.
#ifndef SCHEMA_BASE_ARRAY_H
#define SCHEMA_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/param.h>

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof *(fixed))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// A growable array. All zeroes is an empty one, and free(items) releases it.
#define ARRAY(type)                                                                                \
  struct {                                                                                         \
    type *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }

// Both are false when memory runs out, and then leave the array as it was.
#define ARRAY_RESERVE(array, wanted)                                                               \
  ((wanted) <= (array)->capacity ||                                                                \
   array_grow(&(array)->items, &(array)->capacity, wanted, sizeof(__typeof__(*(array)->items))))
#define ARRAY_PUSH(array, ...)                                                                     \
  (ARRAY_RESERVE(array, (array)->count + 1) &&                                                     \
   ((array)->items[(array)->count++] = (__VA_ARGS__), true))

// `items` is the address of the array's pointer.
bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

// qsort, for arrays that may be empty and so have no storage.
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));

// For array_sort: by the int64_t that each item opens with.
int compare_integers(const void *a, const void *b);

#endif
