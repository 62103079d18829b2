// Reads an operator's inputs from their text in a trace, such as "bf16[8,1024] s64[4] dim=0".
#ifndef ANALYZER_OPERATORS_OPERANDS_H
#define ANALYZER_OPERATORS_OPERANDS_H

#include "schema/operator_settings.h"
#include "schema/tables.h"

// One input, as text. Its sizes are separated by commas, and end at a bracket.
struct operand_text {
  char type[32];
  const char *sizes;
};

// Takes the next input from the text, which may be nullptr. Returns false at its end.
bool operands_next(const char **inputs, struct operand_text *input);
// Takes the next of an input's sizes. Returns UNKNOWN at their end.
int64_t operands_next_size(struct operand_text *input);

enum { MAX_OPERANDS = 16, MAX_RANK = 8 };

// Sizes are doubles, so that their products cannot overflow.
struct operand {
  size_t rank;
  double sizes[MAX_RANK], elements;
  double number_bytes; // NaN if the type is not known
  bool is_float;
};

struct operands {
  size_t count;
  struct operand of[MAX_OPERANDS];
  const char *text;
};

// An input whose type is not known gets numbers of `usual_bytes`, unless that is 0. Returns false
// if there are no inputs, or too many inputs or dimensions.
bool operands_parse(const char *inputs, int usual_bytes, struct operands *operands);
// Returns a setting's value for one axis, where a single value holds for all; or else `missing`.
double operands_setting(const struct operands *operands, const char *name, size_t axis,
                        double missing);

static inline double operand_bytes(const struct operand *operand) {
  return operand->elements * operand->number_bytes;
}

// Counts axes from the last, which is 1. An axis that the operand lacks has the size 1.
static inline double operand_size_from_end(const struct operand *operand, size_t axis) {
  return axis <= operand->rank ? operand->sizes[operand->rank - axis] : 1;
}

#endif
