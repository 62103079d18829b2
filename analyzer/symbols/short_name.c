// A short name is the function's own, with the one template argument that says what it does.
#include "analyzer/symbols/short_name.h"

#include "analyzer/symbols/libraries.h"
#include "schema/base/demangle.h"
#include "schema/base/escape.h"
#include "schema/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BASE_BYTES = 56, MAX_HINT_BYTES = 36, MAX_ARGUMENTS_BYTES = 24 };

// Words in template arguments that say nothing of what a kernel does, and parts of such words.
static const char dull_words[] =
    " anonymous namespace unnamed lambda instance operator const void bool true false char short"
    " int long unsigned signed float double half BFloat16 Half array Array TensorIterator"
    " TensorIteratorBase gpu_kernel_impl gpu_kernel_impl_nocast AUnaryFunctor BUnaryFunctor"
    " BinaryFunctor ReduceOp func_wrapper_t TensorListMetadata TensorListScalarListMetadata"
    " __nv_bfloat16 __half bfloat16_t half_t OpaqueType EPT T1 T2 T3 enable_sm90_or_later"
    " enable_sm80_to_sm89 ";
static const char *const dull_parts[] = {"Policy", "policy", "Params", "raits", "cublasGemv"};
// These pad out the generated names of cuBLAS and cuDNN.
static const char *const padding[] = {
    "_generated_fort_native", "_execute", "_segment_k_off", "_kernel__5x_cublas",
    "_kernel__5x_cudnn",      "tilesize", "_implicit_gemm", "_tensorop"};

// The first mark that a library's kernel has tells its task, where its name would not tell a
// person.
static const struct task {
  const char *mark, *words;
  bool multiplies;
} tasks[] = {{"sdpa", "attention"},
             {"flash", "attention"},
             {"fmha", "attention"},
             {"fprop", "convolutions", true},
             {"dgrad", "convolutions", true},
             {"wgrad", "convolutions", true},
             {"onvol", "convolutions", true},
             {"scudnn", "convolutions", true},
             {"nvjet", "matrix products", true},
             {"gemm", "matrix products", true},
             {"gemv", "matrix products"},
             {"GammaBeta", "normalisations"}};

struct piece {
  const char *text;
  size_t length;
};

static size_t word_length(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
    length++;
  return length;
}

// Numba puts a long one on each kernel.
static const char *after_abi_tags(const char *text) {
  while (!strncmp(text, "[abi:", strlen("[abi:")) && strchr(text, ']'))
    text = strchr(text, ']') + 1;
  return text;
}

// Splits "type space::base<arguments>(parameters)". False for any other text.
static bool parse(const char *name, struct piece *bare, struct piece *base) {
  const char *start = name, *last = name, *name_end = name + strlen(name), *end = name_end;
  int depth = 0, parentheses = 0;
  for (const char *at = name; *at && depth >= 0; at++) {
    if (!depth && *at == ' ') start = last = at + 1;
    if (!depth && at[0] == ':' && at[1] == ':') last = at + 2, end = name_end;
    if (!depth && *at == '(' && at > last && *end != '(') end = at;
    if (!depth && *at == ' ' && end < at) return false;
    // Within parentheses, an angle bracket may be an operator.
    parentheses += (*at == '(') - (*at == ')');
    depth +=
        !!strchr(parentheses ? "([{" : "<([{", *at) - !!strchr(parentheses ? ")]}" : ">)]}", *at);
  }
  *bare = (struct piece){start, (size_t)(end - start)};
  *base = (struct piece){last, word_length(last)};
  const char *next = after_abi_tags(last + base->length);
  return !depth && base->length &&
         (next == end ? *end || start == name : *next == '<' && end[-1] == '>');
}

static bool is_telling(struct piece word) {
  char spaced[MAX_HINT_BYTES + 3];
  snprintf(spaced, sizeof spaced, " %.*s ", (int)MIN(word.length, MAX_HINT_BYTES), word.text);
  for (size_t i = 0; i < COUNT_OF(dull_parts); i++)
    if (memmem(word.text, word.length, dull_parts[i], strlen(dull_parts[i]))) return false;
  // A word before a colon is a namespace, and one in brackets the type of a constant.
  return !isdigit((unsigned char)*word.text) && !strchr(":)", word.text[word.length]) &&
         !strstr(dull_words, spaced);
}

static struct piece find_hint(struct piece arguments) {
  for (const char *at = arguments.text; at < arguments.text + arguments.length;) {
    struct piece word = {at, word_length(at)};
    if (word.length && is_telling(word)) return word;
    at += MAX(word.length, 1);
  }
  return (struct piece){""};
}

// Older Triton ends a name with its arguments' kinds, as in _0d1d2de.
static size_t without_triton_ending(const char *name) {
  const char *ending = strstr(name, "_0d1");
  return ending && !ending[1 + strspn(ending + 1, "0123456789cde")] ? (size_t)(ending - name)
                                                                    : strlen(name);
}

static char *trimmed(struct piece base) {
  char *text = strndup(base.text, base.length), *cut = NULL;
  if (!text) return NULL;
  text[without_triton_ending(text)] = 0;
  for (size_t i = 0; i < COUNT_OF(padding) && strlen(text) > MAX_BASE_BYTES; i++) {
    char *at = strstr(text, padding[i]);
    if (at) memmove(at, at + strlen(padding[i]), strlen(at + strlen(padding[i])) + 1);
  }
  if (strlen(text) <= MAX_BASE_BYTES) return text;
  if (asprintf(&cut, "%.*s…", escape_fit(text, MAX_BASE_BYTES), text) < 0) cut = NULL;
  free(text);
  return cut;
}

static char *joined(const char *base, struct piece hint) {
  char *text;
  if (!base) return NULL;
  if (!hint.length) return strdup(base);
  int length =
      hint.length > MAX_HINT_BYTES ? escape_fit(hint.text, MAX_HINT_BYTES) : (int)hint.length;
  return asprintf(&text, "%s<%.*s>", base, length, hint.text) < 0 ? NULL : text;
}

static bool is_wrapper(struct piece base) {
  static const char *const wrappers[] = {"Kernel", "Kernel2", "device_kernel"};
  for (size_t i = 0; i < COUNT_OF(wrappers); i++)
    if (strlen(wrappers[i]) == base.length && !memcmp(wrappers[i], base.text, base.length))
      return true;
  return false;
}

static void shorten(struct function *function, struct piece bare, struct piece base) {
  const char *after = after_abi_tags(base.text + base.length), *end = bare.text + bare.length;
  struct piece arguments = after < end ? (struct piece){after + 1, (size_t)(end - after) - 2}
                                       : (struct piece){""},
               hint = find_hint(arguments);
  // CUTLASS runs every kernel through one template.
  if (hint.length && function->library && is_wrapper(base))
    base = hint, hint = arguments = (struct piece){""};
  char *text = trimmed(base);
  function->stem = joined(text, hint);
  function->short_name =
      joined(text, hint.length || arguments.length > MAX_ARGUMENTS_BYTES ? hint : arguments);
  free(text);
}

// PyTorch's compiler names a kernel after the operators that it has taken any part of, such as the
// bias of a convolution.
static const struct task *find_task(const char *name) {
  if (strstr(name, "triton_")) return NULL;
  for (size_t i = 0; i < COUNT_OF(tasks); i++)
    if (strstr(name, tasks[i].mark)) return &tasks[i];
  return NULL;
}

bool names_describe(struct function *function, const char *symbol) {
  struct piece bare, base;
  if (!(function->name = symbol_demangle(symbol, true))) return false;
  if (!parse(function->name, &bare, &base))
    bare = base = (struct piece){function->name, strlen(function->name)};
  char *text = strndup(bare.text, bare.length);
  if (!text) return false;
  const char *library = function->library = kernel_library(text);
  function->communicates = communication_library(text);
  const struct task *task = library ? find_task(text) : NULL;
  function->task = task ? task->words : NULL;
  // PyTorch's own kernels have no form for tensor cores.
  function->multiplies = task && task->multiplies && strcmp(library, "PyTorch") != 0;
  free(text);
  shorten(function, bare, base);
  return function->stem && function->short_name;
}

char *names_pattern(const struct function *function) {
  struct piece bare, base;
  if (!parse(function->name, &bare, &base)) {
    for (base.text = function->name; *base.text && !word_length(base.text);) base.text++;
    base.length = word_length(base.text);
  }
  char *pattern;
  return asprintf(&pattern, "\\b%.*s\\b", (int)base.length, base.text) < 0 ? NULL : pattern;
}
