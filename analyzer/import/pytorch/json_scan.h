// Finds the bounds of JSON values in place, and converts only those that are asked for.
#ifndef ANALYZER_IMPORT_PYTORCH_JSON_SCAN_H
#define ANALYZER_IMPORT_PYTORCH_JSON_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// A value as it stands in the text, with a string's quotes. `at` is NULL for one that is absent.
struct slice {
  const char *at;
  size_t length;
};

// The text must have a zero byte at `end` or after it. After a failure, `at` is `end` if more text
// might mend it.
struct scanner {
  const char *at, *end;
};

// Steps over white space, and returns the next byte.
static inline char scanner_peek(struct scanner *scanner) {
  while (*scanner->at == ' ' || *scanner->at == '\n' || *scanner->at == '\r' ||
         *scanner->at == '\t')
    scanner->at++;
  return *scanner->at;
}

// Steps over the next byte if it is that one.
static inline bool scanner_take(struct scanner *scanner, char wanted) {
  return scanner_peek(scanner) == wanted && scanner->at++;
}

bool scanner_value(struct scanner *scanner, struct slice *value);
// Steps over a member's key and its colon. The key has no quotes.
bool scanner_key(struct scanner *scanner, struct slice *key);

#define SLICE_IS(slice, literal)                                                                   \
  ((slice).length == sizeof(literal) - 1 && !memcmp((slice).at, literal, sizeof(literal) - 1))

// A number, quoted or not, times 10 to the power `decimals`, with no rounding through a double.
// False for anything else, or if it is too large.
bool slice_decimal(struct slice slice, int decimals, int64_t *value);
// Absent unless the value is an object that has it.
struct slice slice_member(struct slice object, const char *key);
// Writes a string's text, cut to fit, and returns `text`. Anything else gives no text.
char *slice_text(struct slice slice, char *text, size_t size);

#endif
