// A short name is the function's own, with the one template argument that says what it does.
#include "analyzer/names.h"

#include "schema/index.h"
#include "schema/symbol.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BASE_BYTES = 60, MAX_HINT_BYTES = 36 };

// Words in template arguments that say nothing of what a kernel does.
static const char dull_words[] =
    " anonymous namespace lambda operator const void bool true false char short int long unsigned "
    "signed"
    " float double half BFloat16 Half array Array TensorIterator TensorIteratorBase gpu_kernel_impl"
    " gpu_kernel_impl_nocast AUnaryFunctor BUnaryFunctor BinaryFunctor ReduceOp func_wrapper_t"
    " TensorListMetadata TensorListScalarListMetadata __nv_bfloat16 __half ";

static size_t word_length(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
  return length;
}

static bool is_telling(const char *word, size_t length) {
  char spaced[MAX_HINT_BYTES + 3];
  snprintf(spaced, sizeof spaced, " %.*s ", (int)MIN(length, MAX_HINT_BYTES), word);
  return !isdigit((unsigned char)*word) && word[length] != ':' && !strstr(dull_words, spaced);
}

// Cuts between characters, never inside one.
static int fitted(const char *text, size_t length, size_t most) {
  if (length <= most) return (int)length;
  while (most && ((unsigned char)text[most] & 0xc0) == 0x80) most--;
  return (int)most;
}

// `name` has neither return type nor parameters.
static char *shorten(const char *name, bool is_cplusplus) {
  const char *base = name, *arguments = NULL;
  int depth = 0;
  for (const char *at = name; is_cplusplus && *at; at++) {
    if (!depth && *at == '<' && !arguments) arguments = at;
    if (!depth && at[0] == ':' && at[1] == ':') base = at + 2, arguments = NULL;
    depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
  }
  size_t length = arguments ? (size_t)(arguments - base) : strlen(base), hint_length = 0;
  const char *hint = arguments;
  while (hint && *hint && !((hint_length = word_length(hint)) && is_telling(hint, hint_length)))
    hint += MAX(hint_length, 1);
  if (hint && !*hint) hint = arguments + 1, hint_length = strlen(hint) - (*hint != 0);
  if (hint && hint == arguments + 1 && hint_length > MAX_HINT_BYTES &&
      word_length(hint) < hint_length)
    hint = NULL;
  char *text;
  return asprintf(&text, "%.*s%s%s%.*s%s", fitted(base, length, MAX_BASE_BYTES), base,
                  length > MAX_BASE_BYTES ? "…" : "", hint ? "<" : "",
                  hint ? fitted(hint, hint_length, MAX_HINT_BYTES) : 0, hint ?: "",
                  hint ? ">" : "") < 0
             ? NULL
             : text;
}

bool names_describe(struct function *function, const char *symbol) {
  char *bare = symbol_demangle(symbol, false);
  function->name = symbol_demangle(symbol, true);
  function->short_name = bare ? shorten(bare, strcmp(bare, symbol) != 0) : NULL;
  const struct library *library = bare ? symbol_library(bare) : NULL;
  function->library = library ? library->name : NULL;
  function->communicates = library && library->communicates;
  function->multiplies = library && (strstr(bare, "gemm") || strstr(bare, "conv"));
  free(bare);
  return function->name && function->short_name;
}

char *names_pattern(const struct function *function) {
  const char *word = function->short_name;
  while (*word && !word_length(word)) word++;
  size_t length = word_length(word);
  char *pattern;
  return asprintf(&pattern, "\\b%.*s%s", (int)length, word, length < MAX_BASE_BYTES ? "\\b" : "") <
                 0
             ? NULL
             : pattern;
}

static bool make_distinct(struct index *uses, struct function *function) {
  char *key;
  int length = asprintf(&key, "%" PRId64 " %s", function->device, function->short_name);
  if (length < 0) return false;
  int64_t earlier = MAX(index_find(uses, key, (size_t)length), 0);
  index_remove(uses, key, (size_t)length);
  bool counted = index_add(uses, key, (size_t)length, earlier + 1);
  free(key);
  if (!counted || !earlier) return counted;
  char *numbered;
  if (asprintf(&numbered, "%s #%" PRId64, function->short_name, earlier + 1) < 0) return false;
  free(function->short_name);
  function->short_name = numbered;
  return true;
}

bool names_make_distinct(struct function *functions, size_t count) {
  struct index uses = {0};
  bool done = true;
  for (size_t i = 0; done && i < count; i++) done = make_distinct(&uses, &functions[i]);
  index_clear(&uses);
  return done;
}
