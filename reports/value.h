// One value of a machine-readable report. The JSON and the SQL tables both go through this type,
// so they agree on what is null and on how a number is rounded.
#ifndef REPORTS_VALUE_H
#define REPORTS_VALUE_H

#include "schema/tables.h"

struct value {
  enum { VALUE_NULL, VALUE_BOOLEAN, VALUE_INTEGER, VALUE_REAL, VALUE_ROUNDED, VALUE_TEXT } type;
  union {
    int64_t integer;  // also holds a boolean
    double real;      // also holds a VALUE_ROUNDED; always finite
    const char *text; // borrowed, and not always valid UTF-8
  };
};

// UNKNOWN, a double that is not finite and a nullptr text each give the null value.
struct value value_null(void);
struct value value_boolean(bool truth);
struct value value_integer(int64_t integer);
// A real is written with six significant digits.
struct value value_real(double real);
// This is written as a whole number. It is for counts and times that the analysis holds as doubles.
struct value value_rounded(double real);
struct value value_text(const char *text);
// Reads one column from a row of one of the trace's tables.
struct value value_of_column(const struct column *column, const void *row);

// The largest double has 309 digits.
enum { VALUE_DIGITS_BYTES = 320 };

// Writes the decimal form of a VALUE_REAL or a VALUE_ROUNDED to `digits`, and returns `digits`.
const char *value_digits(struct value value, char digits[VALUE_DIGITS_BYTES]);

#endif
