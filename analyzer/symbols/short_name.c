// Shortens demangled kernel names, which can be thousands of characters long. A short name is the
// unqualified name (the base), plus the first word of the template arguments that says what the
// kernel does (the hint). If there is no such word, short template arguments are kept whole.
#include "analyzer/symbols/short_name.h"

#include "analyzer/symbols/kernel_family.h"
#include "analyzer/symbols/libraries.h"
#include "schema/base/demangle.h"
#include "schema/base/escape.h"
#include "schema/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BASE_BYTES = 56, MAX_HINT_BYTES = 36, MAX_ARGUMENTS_BYTES = 24 };

// These words are common in template arguments and say nothing about what a kernel does, so they
// are never the hint. Each has a space on both sides, so that a search matches only whole words.
static const char generic_words[] =
    " anonymous namespace unnamed lambda instance operator const void bool true false char short"
    " int long unsigned signed float double half BFloat16 Half array Array TensorIterator"
    " TensorIteratorBase gpu_kernel_impl gpu_kernel_impl_nocast AUnaryFunctor BUnaryFunctor"
    " BinaryFunctor ReduceOp func_wrapper_t TensorListMetadata TensorListScalarListMetadata"
    " __nv_bfloat16 __half bfloat16_t half_t OpaqueType EPT T1 T2 T3 enable_sm90_or_later"
    " enable_sm80_to_sm89 ";
// A word that contains one of these is never the hint either.
static const char *const generic_parts[] = {"Policy", "policy", "Params", "raits", "cublasGemv"};
// These parts of cuBLAS's and cuDNN's generated names are removed, in order, while a name is too
// long.
static const char *const padding[] = {
    "_generated_fort_native", "_execute", "_segment_k_off", "_kernel__5x_cublas",
    "_kernel__5x_cudnn",      "tilesize", "_implicit_gemm", "_tensorop"};

// Library kernels often have names that mean nothing to a reader. The first row whose substring is
// in the name gives the kernel's task in plain words.
static const struct task {
  const char *substring, *words;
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

// A part of a string, which need not end in a null byte.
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

// Skips any "[abi:...]" tags at the start of the text. Numba puts a long one on each kernel.
static const char *after_abi_tags(const char *text) {
  while (!strncmp(text, "[abi:", strlen("[abi:")) && strchr(text, ']'))
    text = strchr(text, ']') + 1;
  return text;
}

// Parses a name of the form "type space::base<arguments>(parameters)". `bare` is set to the name
// without its return type and parameters. Returns false for text of any other form.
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

static bool is_informative(struct piece word) {
  char spaced[MAX_HINT_BYTES + 3];
  snprintf(spaced, sizeof spaced, " %.*s ", (int)MIN(word.length, MAX_HINT_BYTES), word.text);
  for (size_t i = 0; i < COUNT_OF(generic_parts); i++)
    if (memmem(word.text, word.length, generic_parts[i], strlen(generic_parts[i]))) return false;
  // A word before a colon is a namespace. One before a closing parenthesis is the type of a
  // constant, as in "(Mode)1".
  return !isdigit((unsigned char)*word.text) && !strchr(":)", word.text[word.length]) &&
         !strstr(generic_words, spaced);
}

static struct piece find_hint(struct piece arguments) {
  for (const char *at = arguments.text; at < arguments.text + arguments.length;) {
    struct piece word = {at, word_length(at)};
    if (word.length && is_informative(word)) return word;
    at += MAX(word.length, 1);
  }
  return (struct piece){""};
}

// Returns the name's length without the suffix in which older versions of Triton encode the kinds
// of the arguments, such as "_0d1d2de".
static size_t without_triton_ending(const char *name) {
  const char *ending = strstr(name, "_0d1");
  return ending && !ending[1 + strspn(ending + 1, "0123456789cde")] ? (size_t)(ending - name)
                                                                    : strlen(name);
}

// Returns a copy of the base name, cut down to MAX_BASE_BYTES, or nullptr when memory runs out.
static char *trim_base(struct piece base) {
  char *text = strndup(base.text, base.length), *cut = nullptr;
  if (!text) return nullptr;
  text[without_triton_ending(text)] = 0;
  for (size_t i = 0; i < COUNT_OF(padding) && strlen(text) > MAX_BASE_BYTES; i++) {
    char *at = strstr(text, padding[i]);
    if (at) memmove(at, at + strlen(padding[i]), strlen(at + strlen(padding[i])) + 1);
  }
  if (strlen(text) <= MAX_BASE_BYTES) return text;
  if (asprintf(&cut, "%.*s…", escape_fit(text, MAX_BASE_BYTES), text) < 0) cut = nullptr;
  free(text);
  return cut;
}

// Returns a new string "base<hint>", or just the base if the hint is empty. Returns nullptr if
// `base` is nullptr or memory runs out.
static char *join_hint(const char *base, struct piece hint) {
  char *text;
  if (!base) return nullptr;
  if (!hint.length) return strdup(base);
  int length =
      hint.length > MAX_HINT_BYTES ? escape_fit(hint.text, MAX_HINT_BYTES) : (int)hint.length;
  return asprintf(&text, "%s<%.*s>", base, length, hint.text) < 0 ? nullptr : text;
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
  // CUTLASS launches every kernel through a generic wrapper, whose argument is the real name.
  if (hint.length && function->library && is_wrapper(base))
    base = hint, hint = arguments = (struct piece){""};
  char *text = trim_base(base);
  function->stem = join_hint(text, hint);
  function->short_name =
      join_hint(text, hint.length || arguments.length > MAX_ARGUMENTS_BYTES ? hint : arguments);
  free(text);
}

// Triton kernels get no task. PyTorch's compiler names one after every operator that it implements
// any part of, so a kernel that only adds a convolution's bias is named after the convolution.
static const struct task *find_task(const char *name) {
  if (strstr(name, "triton_")) return nullptr;
  for (size_t i = 0; i < COUNT_OF(tasks); i++)
    if (strstr(name, tasks[i].substring)) return &tasks[i];
  return nullptr;
}

// Whether the name has one of the words, in any case, and not as the end of a longer word.
static bool mentions(const char *name, const char *const words[]) {
  for (; *words; words++)
    for (const char *at = name; (at = strcasestr(at, *words)); at++)
      if (at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at)) return true;
  return false;
}

bool names_describe(struct function *function, const char *symbol) {
  struct piece bare, base;
  if (!(function->name = symbol_demangle(symbol, true))) return false;
  if (!parse(function->name, &bare, &base))
    bare = base = (struct piece){function->name, strlen(function->name)};
  char *text = strndup(bare.text, bare.length);
  if (!text) return false;
  const char *library = communication_library(text);
  function->communicates = library;
  function->library = library = library ?: compute_library(text);
  const struct task *task = library ? find_task(text) : nullptr;
  function->task = task ? task->words : nullptr;
  // PyTorch's own kernels have no tensor core variant, so the advice to use one must skip them.
  function->multiplies = task && task->multiplies && strcmp(library, "PyTorch") != 0;
  // PyTorch's optimizers run through multi_tensor_apply, but so does its clipping of gradients.
  function->optimizes =
      mentions(text, (const char *[]){"adam", "sgd", "rmsprop", "adagrad", "optimizer", nullptr}) ||
      (strstr(text, "multi_tensor_apply") && !strstr(text, "Norm"));
  function->is_backward =
      mentions(text, (const char *[]){"backward", "bwd", "bprop", "wgrad", "dgrad", nullptr});
  function->attends =
      mentions(text, (const char *[]){"attention", "attn", "flash", "fmha", "sdpa", nullptr});
  kernel_family_describe(function, text);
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
  return asprintf(&pattern, "\\b%.*s\\b", (int)base.length, base.text) < 0 ? nullptr : pattern;
}
