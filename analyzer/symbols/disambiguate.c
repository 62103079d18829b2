// Names that collide get the first word in which their full names differ, and failing that a
// number.
#include "analyzer/symbols/disambiguate.h"

#include "schema/base/hashmap.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 2, MAX_WORD_BYTES = 28 };

static int compare_functions(const void *left, const void *right) {
  const struct function *a = *(struct function *const *)left, *b = *(struct function *const *)right;
  return strcmp(a->short_name, b->short_name) ?: strcmp(a->name, b->name) ?: COMPARE(a->symbol, b->symbol);
}

static size_t word_length(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length])) length++;
  return length;
}

static bool add_word(struct function *function, size_t differs_at, bool first) {
  const char *word = function->name + differs_at;
  while (word > function->name && isalnum((unsigned char)word[-1])) word--;
  size_t length;
  for (;; word += MAX(length, 1)) {
    length = word_length(word);
    bool is_said =
        length > 2 && memmem(function->short_name, strlen(function->short_name), word, length);
    if (!*word || (length && word[length] != ':' && !is_said)) break;
  }
  char *longer;
  if (!length || length > MAX_WORD_BYTES) return true;
  int kept = (int)strlen(function->short_name);
  bool goes_on = !first && function->short_name[kept - 1] == ']';
  if (asprintf(&longer, "%.*s%s%.*s]", kept - goes_on, function->short_name, goes_on ? ", " : " [",
               (int)length, word) < 0)
    return false;
  free(function->short_name);
  function->short_name = longer;
  return true;
}

static bool add_words(struct function **sorted, size_t count, bool first_round) {
  array_sort(sorted, count, sizeof(struct function *), compare_functions);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && !strcmp(sorted[end]->short_name, sorted[first]->short_name)) end++;
    const char *a = sorted[first]->name, *b = sorted[end - 1]->name;
    size_t alike = 0;
    while (a[alike] && a[alike] == b[alike]) alike++;
    for (size_t i = first; a[alike] != b[alike] && i < end; i++)
      if (*sorted[i]->short_name && !add_word(sorted[i], alike, first_round)) return false;
  }
  return true;
}

static bool add_numbers(struct function **sorted, size_t count, struct hashmap *taken) {
  array_sort(sorted, count, sizeof(struct function *), compare_functions);
  for (size_t i = 0; i < count; i++) {
    const char *name = sorted[i]->short_name;
    if (hashmap_find(taken, name, strlen(name)) == UNKNOWN &&
        !hashmap_add(taken, name, strlen(name), 0))
      return false;
  }
  for (size_t first = 0, end; first < count; first = end) {
    const char *shared = sorted[first]->short_name, *previous = shared;
    int64_t number = 1;
    for (end = first + 1; end < count && !strcmp(sorted[end]->short_name, shared); end++) {
      char *name = NULL;
      if (sorted[end]->symbol == sorted[end - 1]->symbol)
        name = strdup(previous);
      else
        do {
          free(name);
          if (asprintf(&name, "%s #%" PRId64, shared, ++number) < 0) return false;
        } while (hashmap_find(taken, name, strlen(name)) != UNKNOWN);
      if (!name) return false;
      free(sorted[end]->short_name);
      previous = sorted[end]->short_name = name;
    }
  }
  return true;
}

bool distinct_names(struct function *functions, size_t count) {
  struct function **sorted = calloc(count + 1, sizeof(struct function *));
  struct hashmap taken = {0};
  bool done = sorted;
  for (size_t i = 0; done && i < count; i++) sorted[i] = &functions[i];
  for (int round = 0; done && round < MOST_WORDS; round++) done = add_words(sorted, count, !round);
  done = done && add_numbers(sorted, count, &taken);
  hashmap_clear(&taken);
  free(sorted);
  return done;
}
