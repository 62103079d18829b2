// Once memory has run out, containers are NULL, and what is put in them is dropped.
#include "reports/json/writer.h"

#include "schema/base/error.h"
#include "schema/base/escape.h"

#include <math.h>
#include <stdlib.h>

static bool out_of_memory;

static json_object *checked(json_object *value) {
  out_of_memory |= !value;
  return value;
}

json_object *new_document(void) {
  out_of_memory = false;
  return checked(json_object_new_object());
}

bool document_is_whole(void) { return !out_of_memory; }

json_object *integer(int64_t value) {
  return value == UNKNOWN ? NULL : checked(json_object_new_int64(value));
}
json_object *boolean(bool value) { return checked(json_object_new_boolean(value)); }

static json_object *formatted(double value, bool whole) {
  char digits[400];
  snprintf(digits, sizeof digits, whole ? "%.0f" : "%.6g", value);
  return isfinite(value) ? checked(json_object_new_double_s(value, digits)) : NULL;
}

json_object *number(double value) { return formatted(value, false); }

json_object *whole_number(double value) { return formatted(value, true); }

json_object *string(const char *text) {
  if (!text) return NULL;
  char *clean = escape_copy(text, true);
  json_object *value = checked(clean ? json_object_new_string(clean) : NULL);
  free(clean);
  return value;
}

void set(json_object *object, const char *key, json_object *value) {
  if (object && !json_object_object_add_ex(object, key, value, JSON_C_OBJECT_ADD_CONSTANT_KEY))
    return;
  out_of_memory = true;
  json_object_put(value);
}

void set_columns(json_object *object, enum table table, const void *row) {
  const struct layout *layout = &table_layouts[table];
  for (const struct column *column = layout->columns;
       column < layout->columns + layout->column_count; column++)
    set(object, column->name,
        column->type == COLUMN_TEXT ? string(column_text(column, row))
                                    : integer(column_integer(column, row)));
}

bool has(json_object *object, const char *key, bool known) {
  if (!known) set(object, key, NULL);
  return known;
}

void append(json_object *array, json_object *value) {
  if (array && !json_object_array_add(array, value)) return;
  out_of_memory = true;
  json_object_put(value);
}

static json_object *nest(json_object *parent, const char *key, json_object *child) {
  if (key)
    set(parent, key, checked(child));
  else
    append(parent, checked(child));
  return out_of_memory ? NULL : child;
}

json_object *object_in(json_object *parent, const char *key) {
  return nest(parent, key, json_object_new_object());
}
json_object *array_in(json_object *parent, const char *key) {
  return nest(parent, key, json_object_new_array_ext(3));
}

bool document_print(FILE *out, json_object *document, int style, size_t cut) {
  size_t length = 0;
  style |= JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
  const char *text = NULL;
  if (!out_of_memory &&
      !ENOUGH_MEMORY_FOR(text = json_object_to_json_string_length(document, style, &length)))
    text = NULL;
  if (text) fwrite(text, 1, length - cut, out);
  json_object_put(document);
  return text;
}
