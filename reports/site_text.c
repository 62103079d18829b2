// Text that is too long is cut between two characters.
#include "reports/site_text.h"

#include "analyzer/operators/operands.h"
#include "schema/base/escape.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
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
  struct operand_text input;
  // The first input of addmm and its kin is added to the product, and is left out.
  if (is_product(name) && strstr(name, "add")) operands_next(&inputs, &input);
  for (int shown = 0; operands_next(&inputs, &input);) {
    int64_t size = operands_next_size(&input);
    if (size == UNKNOWN) continue;
    if (shown == MAX_SHOWN_INPUTS) return append(&text, "…"), text;
    append(&text, "%s%" PRId64, !shown++ ? " " : is_product(name) ? "·" : ", ", size);
    while ((size = operands_next_size(&input)) != UNKNOWN) append(&text, "×%" PRId64, size);
  }
  return text;
}
