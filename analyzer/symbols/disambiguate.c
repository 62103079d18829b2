// Resolves collisions between short names. Each colliding name gets up to two words in brackets,
// taken from where the full names first differ. Names that still collide get a number, as in "#2".
#include "analyzer/symbols/disambiguate.h"

#include "schema/base/hashmap.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ADDED_WORDS = 2, MAX_WORD_BYTES = 28 };

static int compare_functions(const void *left, const void *right) {
  const struct function *a = *(struct function *const *)left, *b = *(struct function *const *)right;
  return strcmp(a->short_name, b->short_name) ?: strcmp(a->name, b->name) ?: COMPARE(a->symbol, b->symbol);
}

static size_t word_length(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length])) length++;
  return length;
}

// Appends the first useful word of the full name, starting with the one at offset `differs_at`.
// Namespaces are skipped, and so are words that the short name already contains.
static bool add_word(struct function *function, size_t differs_at, bool first) {
  const char *word = function->name + differs_at;
  while (word > function->name && isalnum((unsigned char)word[-1])) word--;
  size_t length;
  for (;; word += MAX(length, 1)) {
    length = word_length(word);
    bool in_short_name =
        length > 2 && memmem(function->short_name, strlen(function->short_name), word, length);
    if (!*word || (length && word[length] != ':' && !in_short_name)) break;
  }
  char *longer;
  if (!length || length > MAX_WORD_BYTES) return true;
  int kept = (int)strlen(function->short_name);
  bool extends_brackets = !first && function->short_name[kept - 1] == ']';
  if (asprintf(&longer, "%.*s%s%.*s]", kept - extends_brackets, function->short_name,
               extends_brackets ? ", " : " [", (int)length, word) < 0)
    return false;
  free(function->short_name);
  function->short_name = longer;
  return true;
}

// Adds one word to each name that collides. A group is sorted by full name, so the prefix that its
// first and last names share is common to all of it.
static bool add_words(struct function **sorted, size_t count, bool first_round) {
  array_sort(sorted, count, sizeof(struct function *), compare_functions);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && !strcmp(sorted[end]->short_name, sorted[first]->short_name)) end++;
    const char *a = sorted[first]->name, *b = sorted[end - 1]->name;
    size_t common_length = 0;
    while (a[common_length] && a[common_length] == b[common_length]) common_length++;
    for (size_t i = first; a[common_length] != b[common_length] && i < end; i++)
      if (*sorted[i]->short_name && !add_word(sorted[i], common_length, first_round)) return false;
  }
  return true;
}

// In each group that still collides, the first symbol keeps its name and the others are numbered. A
// number is skipped if another function already has the resulting name.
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
      char *name = nullptr;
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
  struct hashmap taken = {};
  bool done = sorted;
  for (size_t i = 0; done && i < count; i++) sorted[i] = &functions[i];
  for (int round = 0; done && round < MAX_ADDED_WORDS; round++)
    done = add_words(sorted, count, !round);
  done = done && add_numbers(sorted, count, &taken);
  hashmap_clear(&taken);
  free(sorted);
  return done;
}
