// Formats numbers for people to read, as a rule with three significant digits.
#include "analyzer/model/format.h"

#include "schema/base/array.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

[[gnu::format(printf, 2, 3)]] static struct formatted print_if_known(double value,
                                                                     const char *format, ...) {
  struct formatted result = {FORMAT_UNKNOWN};
  va_list arguments;
  va_start(arguments, format);
  if (isfinite(value)) vsnprintf(result.text, sizeof result.text, format, arguments);
  va_end(arguments);
  return result;
}

// How many decimals give three significant digits, allowing for rounding up.
static int decimals(double value) {
  return value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
}

static struct formatted scaled(double value, const char *const units[], size_t count) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < count; unit++) value /= 1000;
  return print_if_known(value, "%.*f %s", unit ? decimals(value) : 0, value, units[unit]);
}

struct formatted format_percent(double share) {
  if (share > 0 && share < 0.0005) return print_if_known(share, "<0.1%%");
  if (share >= 0.9995 && share < 1 - 1e-9) return print_if_known(share, ">99.9%%");
  // Near 0% and 100% a decimal is added, so that a rounded share is not read as none or all.
  bool fine = (share > 0 && share < 0.0995) || (share > 0.99 && share < 0.9995);
  return print_if_known(share, "%.*f%%", fine, 100 * share);
}

struct formatted format_duration(double ns) {
  static const char *const units[] = {"ns", "µs", "ms", "s"};
  return ns == 0 ? print_if_known(ns, "0") : scaled(ns < 0 ? NAN : ns, units, COUNT_OF(units));
}

struct formatted format_bytes(double bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
  return scaled(bytes, units, COUNT_OF(units));
}

struct formatted format_flops(double operations) {
  static const char *const units[] = {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"};
  return operations < 999.5
             ? print_if_known(operations, "%.*f FLOP", decimals(operations), operations)
             : scaled(operations, units, COUNT_OF(units));
}

struct formatted format_count(double count) {
  struct formatted digits = print_if_known(count, "%.0f", fmin(count, 1e30)), grouped = {};
  if (!isfinite(count)) return digits;
  for (size_t i = 0, at = 0, length = strlen(digits.text); i < length; i++) {
    if (i && (length - i) % 3 == 0) grouped.text[at++] = ',';
    grouped.text[at++] = digits.text[i];
  }
  return grouped;
}

struct formatted format_mean(double count) {
  return count >= 99.5 ? format_count(count) : print_if_known(count, "%.3g", count);
}

static const char *sign(double value) { return value > 0 ? "+" : value < 0 ? "−" : ""; }

struct formatted format_change(double ns) {
  return print_if_known(ns, "%s%s", sign(ns), format_duration(fabs(ns)).text);
}

struct formatted format_growth(double share) {
  return print_if_known(share, "%s%.*f%%", fabs(share) < 0.0005 ? "" : sign(share),
                        fabs(share) < 0.9995, 100 * fabs(share));
}

struct formatted format_factor(double factor) {
  return print_if_known(factor, "%.*f×", decimals(factor), factor);
}

struct formatted format_bar(double share) {
  static const char block[] = "█";
  enum { WIDTH = 15 };
  struct formatted bar = {};
  char *end = bar.text;
  for (int i = 0; i < WIDTH && i + 0.5 <= share * WIDTH; i++) end = stpcpy(end, block);
  return bar;
}
