// Figures have three significant digits. Escaping follows GitHub's Markdown.
#include "reports/markdown/escape.h"

#include "schema/base/array.h"
#include "schema/base/escape.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static struct figure figure(double value, const char *format,
                                                                  ...) {
  struct figure result = {"–"};
  va_list arguments;
  va_start(arguments, format);
  if (isfinite(value)) vsnprintf(result.text, sizeof result.text, format, arguments);
  va_end(arguments);
  return result;
}

static int decimals(double value) {
  return value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
}

static struct figure scaled(double value, const char *const units[], size_t count) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < count; unit++) value /= 1000;
  return figure(value, "%.*f %s", unit ? decimals(value) : 0, value, units[unit]);
}

struct figure figure_percent(double share) {
  if (share > 0 && share < 0.0005) return figure(share, "<0.1%%");
  if (share >= 0.9995 && share < 1 - 1e-9) return figure(share, ">99.9%%");
  // Near either end, a whole number would pass for all or nothing.
  bool fine = (share > 0 && share < 0.0995) || (share > 0.99 && share < 0.9995);
  return figure(share, "%.*f%%", fine, 100 * share);
}

struct figure figure_time(double ns) {
  static const char *const units[] = {"ns", "µs", "ms", "s"};
  return ns == 0 ? figure(ns, "0") : scaled(ns < 0 ? NAN : ns, units, COUNT_OF(units));
}

struct figure figure_bytes(double bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
  return scaled(bytes, units, COUNT_OF(units));
}

struct figure figure_flops(double operations) {
  static const char *const units[] = {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"};
  return operations < 999.5 ? figure(operations, "%.*f FLOP", decimals(operations), operations)
                            : scaled(operations, units, COUNT_OF(units));
}

struct figure figure_count(double count) {
  struct figure digits = figure(count, "%.0f", fmin(count, 1e30)), grouped = {0};
  if (!isfinite(count)) return digits;
  for (size_t i = 0, at = 0, length = strlen(digits.text); i < length; i++) {
    if (i && (length - i) % 3 == 0) grouped.text[at++] = ',';
    grouped.text[at++] = digits.text[i];
  }
  return grouped;
}

struct figure figure_mean(double count) {
  return count >= 99.5 ? figure_count(count) : figure(count, "%.3g", count);
}

static const char *sign(double value) { return value > 0 ? "+" : value < 0 ? "−" : ""; }

struct figure figure_change(double ns) {
  return figure(ns, "%s%s", sign(ns), figure_time(fabs(ns)).text);
}

struct figure figure_growth(double share) {
  return figure(share, "%s%.*f%%", fabs(share) < 0.0005 ? "" : sign(share), fabs(share) < 0.9995,
                100 * fabs(share));
}

struct figure figure_factor(double factor) {
  return figure(factor, "%.*f×", decimals(factor), factor);
}

struct figure figure_bar(double share) {
  static const char block[] = "█";
  enum { WIDTH = 15 };
  struct figure bar = {0};
  char *end = bar.text;
  for (int i = 0; i < WIDTH && i + 0.5 <= share * WIDTH; i++) end = stpcpy(end, block);
  return bar;
}

// Printable UTF-8 for the caller to free, or NULL.
static char *excerpt(const char *text, size_t most) {
  static const char ellipsis[] = "…";
  char *clean = escape_copy(text ?: "", false);
  if (!clean || strlen(clean) <= most + strlen(ellipsis)) return clean;
  memcpy(clean + escape_fit(clean, most), ellipsis, sizeof ellipsis);
  return clean;
}

void markup_text(FILE *out, const char *text, size_t most) {
  char *clean = excerpt(text, most);
  for (const char *at = clean; at && *at; at++) {
    bool inside_word =
        at > clean && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
    if (strchr("\\`*[]<>|&~#$", *at) || (*at == '_' && !inside_word)) fputc('\\', out);
    fputc(*at, out);
  }
  free(clean);
}

void markup_code(FILE *out, const char *text, size_t most, bool in_table) {
  char *clean = excerpt(text, most);
  if (!clean) return;
  size_t longest = 0;
  for (const char *at = clean; (at = strchr(at, '`')); at += strspn(at, "`"))
    longest = MAX(longest, strspn(at, "`"));
  const char *padding = longest || !*clean ? " " : "";
  for (size_t i = 0; i <= longest; i++) fputc('`', out);
  fputs(padding, out);
  escape_print(out, clean, in_table ? "|" : "", "\\");
  fputs(padding, out);
  for (size_t i = 0; i <= longest; i++) fputc('`', out);
  free(clean);
}

void markup_heading(FILE *out, const char *kind, const char *subject, const char *range) {
  fprintf(out, "# %s: ", kind);
  markup_text(out, subject, LABEL_BYTES);
  if (range) {
    fputs(", range ", out);
    markup_text(out, range, LABEL_BYTES);
  }
  fputs("\n\n", out);
}

void markup_html(FILE *out, const char *text, size_t most) {
  char *clean = excerpt(text, most);
  for (const char *at = clean; at && *at; at++) {
    const char *entity = *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : NULL;
    if (entity)
      fputs(entity, out);
    else
      fputc(*at, out);
  }
  free(clean);
}
