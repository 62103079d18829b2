// Builds json-c documents, to which a NULL object is null. So what is not known becomes null, and a
// failed allocation, which would pass for that, is remembered.
#ifndef REPORTS_JSON_WRITER_H
#define REPORTS_JSON_WRITER_H

#include "schema/tables.h"

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

json_object *new_document(void);
bool document_is_whole(void);
// Frees it. The last `cut` bytes of its text are left out. False unless it was whole.
bool document_print(FILE *out, json_object *document, int style, size_t cut);

json_object *integer(int64_t value);
json_object *boolean(bool value);
json_object *number(double value);
json_object *whole_number(double value);
json_object *string(const char *text);

// `key` must outlive the object.
void set(json_object *object, const char *key, json_object *value);
// One for each column of a table's row.
void set_columns(json_object *object, enum table table, const void *row);
// Sets the key to null unless `known`, and returns that.
bool has(json_object *object, const char *key, bool known);
void append(json_object *array, json_object *value);
// These add an empty container, to an array if `key` is NULL, and return it.
json_object *object_in(json_object *parent, const char *key);
json_object *array_in(json_object *parent, const char *key);

#endif
