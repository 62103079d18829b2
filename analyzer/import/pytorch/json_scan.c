// Scans JSON leniently. PyTorch writes some names without escaping them, so a strict parser would
// lose the whole trace. Here a quote ends a string only if what follows it could follow a string, a
// rule that never changes how valid JSON is read.
#include "analyzer/import/pytorch/json_scan.h"

#include "schema/base/error.h"

#include <ctype.h>
#include <json-c/json.h>
#include <stdckdint.h>
#include <sys/param.h>

// Whether this quote can end a string. The end of the text may follow one, because the trace may
// have been cut off inside an event.
static bool can_end(const char *quote, const char *end) {
  struct scanner after = {quote + 1, end};
  char next = scanner_peek(&after);
  return next == ',' || next == ':' || next == '}' || next == ']' || after.at == end;
}

// If the next unescaped quote cannot end the string, an earlier escaped one may. That happens when
// an unescaped name ends in a backslash.
static bool scan_string(struct scanner *scanner) {
  const char *escaped_end = nullptr;
  for (const char *at = scanner->at + 1;
       at < scanner->end && (at = memchr(at, '"', (size_t)(scanner->end - at))); at++) {
    const char *slashes = at;
    while (slashes[-1] == '\\') slashes--;
    bool ends = can_end(at, scanner->end);
    if ((at - slashes) % 2) {
      escaped_end = ends ? at : escaped_end;
    } else if (ends || escaped_end) {
      scanner->at = (ends ? at : escaped_end) + 1;
      return true;
    }
  }
  scanner->at = scanner->end;
  return false;
}

static bool scan_container(struct scanner *scanner) {
  static const bool matters[256] = {['"'] = true, ['{'] = true, ['['] = true,
                                    ['}'] = true, [']'] = true, [0] = true};
  for (size_t depth = 0;;) {
    const char *at = scanner->at;
    while (!matters[(unsigned char)*at]) at++;
    scanner->at = at;
    if (!*at || (*at == '"' && !scan_string(scanner))) return false;
    if (*at == '"') continue;
    scanner->at++;
    if (*at == '{' || *at == '[')
      depth++;
    else if (!--depth)
      return true;
  }
}

bool scanner_value(struct scanner *scanner, struct slice *value) {
  char first = scanner_peek(scanner);
  const char *start = scanner->at, *at = start;
  bool whole;
  if (first == '"') {
    whole = scan_string(scanner);
  } else if (first == '{' || first == '[') {
    whole = scan_container(scanner);
  } else {
    while (*at > ' ' && *at != ',' && *at != '}' && *at != ']' && *at != '"') at++;
    scanner->at = at;
    // PyTorch has written members with no value at all.
    whole = at < scanner->end && (at > start || *at == ',' || *at == '}');
  }
  *value = (struct slice){start, (size_t)(scanner->at - start)};
  return whole;
}

bool scanner_key(struct scanner *scanner, struct slice *key) {
  if (scanner_peek(scanner) != '"') return false;
  key->at = scanner->at + 1;
  if (!scan_string(scanner)) return false;
  key->length = (size_t)(scanner->at - 1 - key->at);
  return scanner_take(scanner, ':');
}

static int exponent_of(const char *at, const char *end) {
  enum { HUGE_EXPONENT = 10000 };
  int exponent = 0, sign = at < end && *at == '-' ? -1 : 1;
  for (at += at < end && !isdigit((unsigned char)*at); at < end && isdigit((unsigned char)*at);
       at++)
    exponent = MIN(10 * exponent + *at - '0', HUGE_EXPONENT);
  return sign * exponent;
}

bool slice_decimal(struct slice slice, int decimals, int64_t *value) {
  if (!slice.length) return false;
  bool quoted = *slice.at == '"';
  const char *at = slice.at + quoted, *end = slice.at + slice.length - quoted, *point = nullptr,
             *last;
  bool negative = at < end && *at == '-';
  at += negative;
  for (last = at; last < end && ((unsigned)(*last - '0') < 10 || (*last == '.' && !point)); last++)
    if (*last == '.') point = last;
  if (last == at || (last < end && *last != 'e' && *last != 'E')) return false;
  // This is the number of digits before the decimal point once the value is scaled.
  ptrdiff_t digits =
      (point ?: last) - at + decimals + (last < end ? exponent_of(last + 1, end) : 0);
  int64_t whole = 0;
  for (; digits > 0 && (at < last || whole); digits--) {
    at += at == point;
    int digit = at < last ? *at++ - '0' : 0;
    if (ckd_mul(&whole, whole, 10) || ckd_add(&whole, whole, digit)) return false;
  }
  at += at == point;
  whole += !digits && at < last && *at >= '5' && whole < INT64_MAX;
  *value = negative ? -whole : whole;
  return true;
}

struct slice slice_member(struct slice object, const char *key) {
  struct scanner scanner = {object.at, object.at + object.length};
  struct slice name, value;
  for (bool more = object.length && scanner_take(&scanner, '{');
       more && scanner_key(&scanner, &name) && scanner_value(&scanner, &value);
       more = scanner_take(&scanner, ','))
    if (name.length == strlen(key) && !memcmp(name.at, key, name.length)) return value;
  return (struct slice){};
}

// Replaces `*decoded` with the parsed string, or with nullptr if it is not valid JSON.
static void decode(struct slice slice, json_object **decoded) {
  json_object_put(*decoded);
  json_tokener *tokener = json_tokener_new_ex(1);
  *decoded = tokener ? json_tokener_parse_ex(tokener, slice.at, (int)slice.length) : nullptr;
  if (tokener) json_tokener_free(tokener);
}

char *slice_text(struct slice slice, char *text, size_t size) {
  struct slice inner = slice.length >= 2 && *slice.at == '"'
                           ? (struct slice){slice.at + 1, slice.length - 2}
                           : (struct slice){""};
  json_object *decoded = nullptr;
  if (memchr(inner.at, '\\', inner.length) && !ENOUGH_MEMORY_FOR(decode(slice, &decoded)))
    error_note_oom();
  // A string that does not decode has an unescaped backslash, and is taken literally.
  if (decoded)
    inner = (struct slice){json_object_get_string(decoded),
                           (size_t)json_object_get_string_len(decoded)};
  *(char *)mempcpy(text, inner.at, MIN(inner.length, size - 1)) = 0;
  json_object_put(decoded);
  return text;
}
