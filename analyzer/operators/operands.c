// The text in a trace is not trusted to have the expected form.
#include "analyzer/operators/operands.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool operands_next(const char **inputs, struct operand_text *input) {
  const char *type = *inputs ? *inputs + strspn(*inputs, " ") : "", *bracket = strchr(type, '[');
  if (!bracket) return false;
  size_t length = (size_t)(bracket - type);
  *stpncpy(input->type, type, length < sizeof input->type ? length : sizeof input->type - 1) = 0;
  input->sizes = bracket + 1;
  *inputs = strchrnul(bracket, ' ');
  return true;
}

int64_t operands_next_size(struct operand_text *input) {
  if (!isdigit((unsigned char)*input->sizes)) return UNKNOWN;
  char *end;
  int64_t size = strtoll(input->sizes, &end, 10);
  input->sizes = end + (*end == ',');
  return size;
}

// The name of every type but `pred` has its bits in it, as "bf16" and "f8e5m2" do.
static struct operand of_type(const char *type, int usual_bytes) {
  double bits = (double)strtol(type + strcspn(type, "0123456789"), nullptr, 10);
  if (!strcmp(type, "pred")) bits = 8;
  return (struct operand){.elements = 1,
                          .number_bytes = bits > 0      ? bits / 8
                                          : usual_bytes ? (double)usual_bytes
                                                        : NAN,
                          .is_float = *type == 'f' || *type == 'b' || (bits == 0 && usual_bytes)};
}

bool operands_parse(const char *inputs, int usual_bytes, struct operands *operands) {
  operands->count = 0, operands->text = inputs;
  for (struct operand_text input; operands_next(&inputs, &input);) {
    if (operands->count == MAX_OPERANDS) return false;
    struct operand *operand = &operands->of[operands->count++];
    *operand = of_type(input.type, usual_bytes);
    for (int64_t size; (size = operands_next_size(&input)) != UNKNOWN;) {
      if (operand->rank == MAX_RANK) return false;
      operand->elements *= operand->sizes[operand->rank++] = (double)size;
    }
  }
  return operands->count;
}

double operands_setting(const struct operands *operands, const char *name, size_t axis,
                        double missing) {
  char label[MAX_SETTINGS_BYTES], *end;
  int length = snprintf(label, sizeof label, " %s=", name);
  const char *at = strstr(operands->text, label);
  if (!at) return missing;
  long value = strtol(at + length, &end, 10);
  for (; axis && *end == ','; axis--) value = strtol(end + 1, &end, 10);
  return (double)value;
}
