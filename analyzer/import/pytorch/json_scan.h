// Finds the bounds of JSON values in place, and converts only those that are asked for.
#ifndef ANALYZER_IMPORT_PYTORCH_JSON_SCAN_H
#define ANALYZER_IMPORT_PYTORCH_JSON_SCAN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// A value as it appears in the text, including a string's quotes. `at` is nullptr if it is absent.
struct slice {
  const char *at;
  size_t length;
};

// A position in a text, which must have a zero byte at or after `end`. After a failure, `at` equals
// `end` if more text might complete the value.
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

// Steps over white space, and then over the next byte if it is `wanted`. Returns whether it was.
static inline bool scanner_take(struct scanner *scanner, char wanted) {
  return scanner_peek(scanner) == wanted && scanner->at++;
}

// Steps over one value, and returns whether it was complete.
bool scanner_value(struct scanner *scanner, struct slice *value);
// Steps over a member's key and its colon. The slice leaves out the key's quotes.
bool scanner_key(struct scanner *scanner, struct slice *key);

#define SLICE_IS(slice, literal)                                                                   \
  ((slice).length == sizeof(literal) - 1 && !memcmp((slice).at, literal, sizeof(literal) - 1))

// Parses a number, quoted or not, and multiplies it by 10 to the power `decimals`. It does not go
// through a double, which would round long timestamps. Returns false if the value is not a number
// or is too large.
bool slice_decimal(struct slice slice, int decimals, int64_t *value);
// Returns an object's member, or an absent slice if there is no such member or no object.
struct slice slice_member(struct slice object, const char *key);
// Writes a string's decoded text, cut to fit `size`, and returns `text`. A value that is not a
// string gives empty text.
char *slice_text(struct slice slice, char *text, size_t size);

#endif
