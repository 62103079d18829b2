// Functions match by their names, without the parts that a rebuild changes. Two that are left over
// match if no other has their stem, as when a function gets another parameter or tile size.
#include "analyzer/compare/match.h"

#include "schema/base/hashmap.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

// Spellings of an anonymous namespace, nvcc's marks of a source file, and libraries' versions.
static const char incidental[] =
    "\\(anonymous namespace\\)::|<unnamed>::|_GLOBAL__N_[[:alnum:]_]*::|"
    "_INTERNAL_[[:alnum:]_]*::|(CUB|THRUST)_[0-9][[:alnum:]_]*_?(NS)?::|"
    "^__nv_static_[0-9]+_[[:alnum:]_]*_cu_[0-9a-f]+_*";

// Spaces are dropped too, because demanglers differ in them.
static size_t make_key(const regex_t *pattern, const char *name, char *key) {
  size_t length = 0;
  for (regmatch_t found; *name; name += found.rm_eo) {
    if (regexec(pattern, name, 1, &found, 0)) found.rm_so = found.rm_eo = (regoff_t)strlen(name);
    for (regoff_t i = 0; i < found.rm_so; i++)
      if (name[i] != ' ') key[length++] = name[i];
  }
  return length;
}

static bool add_function(struct comparison *comparison, enum side side,
                         const struct function *function, const regex_t *pattern,
                         struct hashmap *names, size_t *number) {
  char *key = malloc(strlen(function->name) + 1);
  if (!key) return false;
  size_t length = make_key(pattern, function->name, key);
  int64_t at = hashmap_find(names, key, length), next = (int64_t)comparison->functions.count;
  bool added = at != UNKNOWN || (ARRAY_PUSH(&comparison->functions, (struct function_change){}) &&
                                 hashmap_add(names, key, length, at = next));
  free(key);
  if (added && !comparison->functions.items[at].functions[side])
    comparison->functions.items[at].functions[side] = function;
  *number = (size_t)at;
  return added;
}

static bool match_by_name(struct comparison *comparison, size_t *numbers[SIDE_COUNT]) {
  regex_t pattern;
  if (regcomp(&pattern, incidental, REG_EXTENDED)) return false;
  struct hashmap names = {};
  bool added = true;
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    const struct catalog *catalog = &comparison->sides[side].results->catalog;
    for (size_t i = 0; added && i < catalog->functions.count; i++)
      added = add_function(comparison, side, &catalog->functions.items[i], &pattern, &names,
                           &numbers[side][i]);
  }
  hashmap_clear(&names);
  regfree(&pattern);
  return added;
}

// PyTorch's compiler numbers its kernels, and any edit of the model moves the numbers.
static size_t stem_length(const char *stem) {
  size_t length = strlen(stem);
  while (!strncmp(stem, "triton_", strlen("triton_")) && isdigit((unsigned char)stem[length - 1]))
    length--;
  return length;
}

static int compare_stems(const struct function_change *a, const struct function_change *b) {
  const char *of_a = function_of_change(a)->stem, *of_b = function_of_change(b)->stem;
  return COMPARE(stem_length(of_a), stem_length(of_b)) ?: memcmp(of_a, of_b, stem_length(of_a));
}

static int compare_lone(const void *left, const void *right) {
  const struct function_change *a = *(struct function_change *const *)left,
                               *b = *(struct function_change *const *)right;
  return compare_stems(a, b) ?: COMPARE(a, b);
}

// `moved` gets the entry that each one has been merged into. BASE's entries come first.
static void match_by_stem(struct comparison *comparison, struct function_change **lone,
                          size_t *moved) {
  struct function_change *all = comparison->functions.items;
  size_t count = 0;
  for (size_t i = 0; i < comparison->functions.count; i++) {
    moved[i] = i;
    if (!all[i].functions[BASE] || !all[i].functions[NEW]) lone[count++] = &all[i];
  }
  array_sort(lone, count, sizeof(struct function_change *), compare_lone);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && !compare_stems(lone[first], lone[end])) end++;
    if (end - first != 2 || !lone[first]->functions[BASE] || !lone[first + 1]->functions[NEW])
      continue;
    lone[first]->functions[NEW] = lone[first + 1]->functions[NEW];
    lone[first + 1]->functions[NEW] = nullptr;
    moved[lone[first + 1] - all] = (size_t)(lone[first] - all);
  }
}

bool match_functions(struct comparison *comparison, size_t *numbers[SIDE_COUNT]) {
  if (!match_by_name(comparison, numbers)) return false;
  struct function_change **lone =
      calloc(comparison->functions.count + 1, sizeof(struct function_change *));
  size_t *moved = calloc(comparison->functions.count + 1, sizeof *moved);
  bool matched = lone && moved;
  if (matched) match_by_stem(comparison, lone, moved);
  for (size_t i = 0; matched && i < comparison->sides[NEW].results->catalog.functions.count; i++)
    numbers[NEW][i] = moved[numbers[NEW][i]];
  free(moved);
  free(lone);
  return matched;
}
