// Writes JSON to a stream as it is produced. It allocates nothing, so a document is never cut short
// by a lack of memory. Write errors are left on the stream, for the caller to find with ferror.
#ifndef REPORTS_JSON_WRITER_H
#define REPORTS_JSON_WRITER_H

#include "reports/value.h"

#include <stdio.h>

// Set `out` and leave the rest zero. The document is the first container that is begun, and a
// newline follows its end.
struct json_writer {
  FILE *out;
  int depth;          // how many containers are open
  int one_line_depth; // the depth of the open one-line object, or 0 if there is none
  bool needs_comma;   // the innermost container already has a member
};

// In every function, `key` names the new member of an object, and must need no escapes. It is
// nullptr for an element of an array and for the document itself.
void json_put(struct json_writer *json, const char *key, struct value value);

// Returns `known`. If that is false it writes null, and otherwise the caller writes the member.
static inline bool json_null_unless(struct json_writer *json, const char *key, bool known) {
  if (!known) json_put(json, key, value_null());
  return known;
}

// Each member goes on an indented line of its own, except anywhere inside a one-line object.
void json_begin_object(struct json_writer *json, const char *key);
void json_begin_one_line_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

// Writes `text` as a JSON string, with its quotes. JSON must be UTF-8, so a byte that is not part
// of a valid character becomes the four characters \xNN, as it does in every other output.
void json_quote(FILE *out, const char *text);

#endif
