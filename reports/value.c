// Turns the analysis's marks for "not known" into null, and rounds numbers for output.
#include "reports/value.h"

#include <stdio.h>

struct value value_null(void) { return (struct value){VALUE_NULL}; }

struct value value_boolean(bool truth) { return (struct value){VALUE_BOOLEAN, .integer = truth}; }

struct value value_integer(int64_t integer) {
  return (struct value){integer == UNKNOWN ? VALUE_NULL : VALUE_INTEGER, .integer = integer};
}

struct value value_real(double real) {
  return (struct value){isfinite(real) ? VALUE_REAL : VALUE_NULL, .real = real};
}

struct value value_rounded(double real) {
  return (struct value){isfinite(real) ? VALUE_ROUNDED : VALUE_NULL, .real = real};
}

struct value value_text(const char *text) {
  return (struct value){text ? VALUE_TEXT : VALUE_NULL, .text = text};
}

struct value value_of_column(const struct column *column, const void *row) {
  return column->type == COLUMN_TEXT ? value_text(column_text(column, row))
                                     : value_integer(column_integer(column, row));
}

const char *value_digits(struct value value, char digits[VALUE_DIGITS_BYTES]) {
  snprintf(digits, VALUE_DIGITS_BYTES, value.type == VALUE_ROUNDED ? "%.0f" : "%.6g", value.real);
  return digits;
}
