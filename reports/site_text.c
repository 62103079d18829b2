// The text in a trace is not trusted to have the expected form.
#include "reports/site_text.h"

#include "schema/base/escape.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SHOWN_INPUTS = 3, NAME_BYTES = 200 };

[[gnu::format(printf, 2, 3)]] static void append(struct site_text *text, const char *format, ...) {
  size_t length = strlen(text->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text->text + length, sizeof text->text - length, format, arguments);
  va_end(arguments);
}

struct site_text site_text_frame(const struct tables *tables, const struct frame *frame,
                                 bool short_file) {
  const char *file = tables_string(tables, frame->file),
             *function = tables_string(tables, frame->function);
  struct site_text text = {""};
  if (short_file) file = basename(file);
  if (frame->line == UNKNOWN)
    append(&text, "%.*s (%.*s)", escape_fit(function, NAME_BYTES), function,
           escape_fit(file, NAME_BYTES), file);
  else
    append(&text, "%.*s:%" PRId64, escape_fit(file, 2 * (size_t)NAME_BYTES), file, frame->line);
  return text;
}

bool site_text_next_input(const char **inputs, struct tensor_input *input) {
  const char *type = *inputs ? *inputs + strspn(*inputs, " ") : "", *bracket = strchr(type, '[');
  if (!bracket) return false;
  snprintf(input->type, sizeof input->type, "%.*s", (int)(bracket - type), type);
  input->sizes = bracket + 1;
  *inputs = strchrnul(bracket, ' ');
  return true;
}

int64_t site_text_next_size(struct tensor_input *input) {
  if (!isdigit((unsigned char)*input->sizes)) return UNKNOWN;
  char *end;
  int64_t size = strtoll(input->sizes, &end, 10);
  input->sizes = end + (*end == ',');
  return size;
}

// These are PyTorch's mm, bmm and addmm with their kin, cuBLAS's gemm, and XLA's gemm_fusion.
static bool is_product(const char *name) {
  size_t length = strlen(name);
  return (length >= 2 && !strcmp(name + length - 2, "mm")) || !strncmp(name, "gemm", 4);
}

struct site_text site_text_operator(const struct operator_use *use) {
  struct site_text text = {""};
  if (!use || !use->name) return text;
  const char *name = use->name +
                     (strncmp(use->name, "aten::", strlen("aten::")) ? 0 : strlen("aten::")),
             *inputs = use->inputs;
  append(&text, "%.*s", escape_fit(name, NAME_BYTES), name);
  struct tensor_input input;
  for (int shown = 0; site_text_next_input(&inputs, &input);) {
    int64_t size = site_text_next_size(&input);
    if (size == UNKNOWN) continue;
    if (shown == MAX_SHOWN_INPUTS) return append(&text, "…"), text;
    append(&text, "%s%" PRId64, !shown++ ? " " : is_product(name) ? "·" : ", ", size);
    while ((size = site_text_next_size(&input)) != UNKNOWN) append(&text, "×%" PRId64, size);
  }
  return text;
}
