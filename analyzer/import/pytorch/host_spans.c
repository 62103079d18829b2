// An operator that has neither shapes, a stack nor a sequence number is not kept.
#include "analyzer/import/pytorch/host_spans.h"

#include "schema/operator_settings.h"
#include "schema/tensor_types.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_INPUTS_BYTES = 2048, MAX_STACK_BYTES = 1 << 14 };

static void add(struct span_list *list, struct builder *builder, struct host_span span) {
  if (list->count == INT32_MAX || !ARRAY_PUSH(list, span)) builder_fail(builder, "out of memory");
}

void host_spans_add_python(struct host_spans *spans, struct builder *builder,
                           struct host_span span) {
  spans->has_stacks = true;
  add(&spans->python, builder, span);
}

// Returns nullptr for an input that is no tensor, such as a "Scalar".
static const char *type_named(struct slice quoted, bool has_sizes) {
  char name[64];
  slice_text(quoted, name, sizeof name);
  for (size_t i = 0; i < COUNT_OF(torch_types); i++)
    if (torch_types[i].in_cpp && !strcmp(torch_types[i].in_cpp, name)) return torch_types[i].name;
  return has_sizes ? OTHER_TENSOR_TYPE : nullptr;
}

// Appends one tensor, whose sizes read "[8, 1024]", unless there is no room for it.
static void add_tensor(char text[MAX_INPUTS_BYTES], const char *type, struct slice sizes) {
  size_t length = strlen(text);
  if (length + strlen(type) + sizes.length + 2 > MAX_INPUTS_BYTES) return;
  char *at = stpcpy(stpcpy(text + length, length ? " " : ""), type);
  for (size_t i = 0; i < sizes.length; i++)
    if (strchr("[],0123456789", sizes.at[i])) *at++ = sizes.at[i];
  *at = 0;
}

static bool next_element(struct scanner *array, struct slice *element) {
  return array->at < array->end && (scanner_take(array, '[') || scanner_take(array, ',')) &&
         scanner_peek(array) != ']' && scanner_value(array, element);
}

// Appends a list of tensors. A long one counts as one flat tensor, as it does in a recording.
static void add_list(char text[MAX_INPUTS_BYTES], const char *type, struct slice all_sizes) {
  struct scanner list = {all_sizes.at, all_sizes.at + all_sizes.length};
  size_t length = strlen(text), count = 0;
  double all_elements = 0;
  for (struct slice sizes; next_element(&list, &sizes); count++) {
    if (count < MOST_LISTED_TENSORS) add_tensor(text, type, sizes);
    struct scanner axes = {sizes.at, sizes.at + sizes.length};
    double elements = 1;
    int64_t size;
    for (struct slice axis; next_element(&axes, &axis) && slice_decimal(axis, 0, &size);)
      elements *= (double)size;
    all_elements += elements;
  }
  if (count <= MOST_LISTED_TENSORS) return;
  char flat[sizeof "[-9007199254740992]"];
  text[length] = 0;
  snprintf(flat, sizeof flat, "[%.0f]", fmax(fmin(all_elements, (double)TRACE_MAX_NS), 0));
  add_tensor(text, type, (struct slice){flat, strlen(flat)});
}

// A list of tensors has a list of sizes for each, and no type.
static void list_inputs(struct slice all_sizes, struct slice all_types,
                        char text[MAX_INPUTS_BYTES]) {
  struct scanner sizes_scanner = {all_sizes.at, all_sizes.at + all_sizes.length},
                 types = {all_types.at, all_types.at + all_types.length};
  *text = 0;
  for (struct slice sizes, type_text; next_element(&sizes_scanner, &sizes);) {
    if (!next_element(&types, &type_text)) type_text = (struct slice){};
    const char *type = *sizes.at == '[' ? type_named(type_text, sizes.length > 2) : nullptr;
    if (type && !memchr(sizes.at + 1, '[', sizes.length - 1))
      add_tensor(text, type, sizes);
    else if (type)
      add_list(text, type, sizes);
  }
}

// Each of the arguments' values is a string, such as "[2, 2]", "0" or "False".
static void list_settings(const char *name, struct slice all_values,
                          char text[MAX_SETTINGS_BYTES]) {
  struct scanner scanner = {all_values.at, all_values.at + all_values.length};
  const struct setting *setting = operator_settings(name);
  struct slice quoted;
  *text = 0;
  for (size_t position = 0; setting->name && next_element(&scanner, &quoted); position++) {
    if (position != setting->position) continue;
    struct setting_values values = {};
    char list[MAX_SETTINGS_BYTES], *rest;
    for (const char *word = strtok_r(slice_text(quoted, list, sizeof list), "[], ", &rest);
         word && values.count < MAX_SETTING_VALUES; word = strtok_r(nullptr, "[], ", &rest))
      values.of[values.count++] = *word == 'T' ? 1 : strtoll(word, nullptr, 10);
    operator_settings_append(text, setting++, &values);
  }
}

void host_spans_add_operator(struct host_spans *spans, struct builder *builder, const char *name,
                             struct host_span span, struct slice arguments) {
  struct slice sizes = {}, types = {}, values = {}, stack = {};
  int64_t forward_thread = 0;
  span.inputs = span.stack = UNKNOWN, span.sequence = UNKNOWN;
  struct scanner scanner = {arguments.at, arguments.at + arguments.length};
  struct slice key, value;
  for (bool more = arguments.length && scanner_take(&scanner, '{');
       more && scanner_key(&scanner, &key) && scanner_value(&scanner, &value);
       more = scanner_take(&scanner, ',')) {
    if (SLICE_IS(key, "Input Dims") || SLICE_IS(key, "Input dims"))
      sizes = value;
    else if (SLICE_IS(key, "Input type"))
      types = value;
    else if (SLICE_IS(key, "Concrete Inputs"))
      values = value;
    else if (SLICE_IS(key, "Call stack"))
      stack = value;
    else if (SLICE_IS(key, "Sequence number"))
      slice_decimal(value, 0, &span.sequence);
    else if (SLICE_IS(key, "Fwd thread id"))
      slice_decimal(value, 0, &forward_thread);
  }
  if (!sizes.length && !stack.length && span.sequence < 0) return;
  char text[MAX_STACK_BYTES];
  list_inputs(sizes, types, text);
  if (*text && values.length) list_settings(name, values, text + strlen(text));
  if (*text) span.inputs = (int32_t)builder_string(builder, text), spans->has_shapes = true;
  if (*slice_text(stack, text, sizeof text))
    span.stack = (int32_t)builder_string(builder, text), spans->has_stacks = true;
  span.is_backward = forward_thread > 0;
  add(&spans->operators, builder, span);
}

void host_spans_free(struct host_spans *spans) {
  free(spans->python.items);
  free(spans->operators.items);
}

static int compare_host_spans(const void *left, const void *right) {
  const struct host_span *a = left, *b = right;
  return COMPARE(a->thread, b->thread) ?: compare_spans(a, b) ?: COMPARE(a->name, b->name);
}

// Each step skips a span that has ended, so a list is walked no further than its spans nest.
static int32_t enclosing(const struct span_list *list, int32_t at, int64_t thread, int64_t at_ns) {
  if (at != UNKNOWN && list->items[at].thread != thread) return UNKNOWN;
  while (at != UNKNOWN && list->items[at].end_ns <= at_ns) at = list->items[at].parent;
  return at;
}

void span_list_nest(struct span_list *list) {
  array_sort(list->items, list->count, sizeof *list->items, compare_host_spans);
  for (int32_t at = 0; at < (int32_t)list->count; at++)
    list->items[at].parent =
        enclosing(list, at - 1, list->items[at].thread, list->items[at].start_ns);
}

int32_t span_list_find(const struct span_list *list, int64_t thread, int64_t at_ns) {
  size_t low = 0;
  for (size_t high = list->count; low < high;) {
    const struct host_span *middle = &list->items[(low + high) / 2];
    if ((COMPARE(middle->thread, thread) ?: COMPARE(middle->start_ns, at_ns)) <= 0)
      low = (low + high) / 2 + 1;
    else
      high = (low + high) / 2;
  }
  return enclosing(list, (int32_t)low - 1, thread, at_ns);
}
