// The streaming JSON writer: separators, indentation and string escapes.
#include "reports/json/writer.h"

#include <inttypes.h>
#include <string.h>
#include <wchar.h>

enum { INDENT = 2, LAST_CODE_POINT = 0x10ffff };

static bool is_plain_ascii(char byte) {
  return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

// Writes the character that `text` starts with, and returns how many bytes it took.
static size_t quote_character(FILE *out, const char *text) {
  static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
  const char *found = strchr(special, *text);
  wchar_t character = 0;
  size_t left = strnlen(text, 4), size = mbrtowc(&character, text, left, &(mbstate_t){});
  if (size > left || character > LAST_CODE_POINT) {
    fprintf(out, "\\\\x%02x", (unsigned char)*text);
    return 1;
  }
  if (found)
    fprintf(out, "\\%c", letters[found - special]);
  else if (character < ' ')
    fprintf(out, "\\u%04x", (unsigned)character);
  else
    fwrite(text, 1, size, out);
  return size;
}

void json_quote(FILE *out, const char *text) {
  fputc('"', out);
  while (*text) {
    size_t plain = 0;
    while (is_plain_ascii(text[plain])) plain++;
    fwrite(text, 1, plain, out);
    text += plain;
    if (*text) text += quote_character(out, text);
  }
  fputc('"', out);
}

// Writes the white space that goes before a member or a closing bracket.
static void write_break(const struct json_writer *json) {
  if (json->one_line_depth)
    fputc(' ', json->out);
  else
    fprintf(json->out, "\n%*s", INDENT * json->depth, "");
}

static void begin_member(struct json_writer *json, const char *key) {
  if (json->needs_comma) fputc(',', json->out);
  if (json->depth) write_break(json);
  if (key) fprintf(json->out, "\"%s\": ", key);
  json->needs_comma = true;
}

void json_put(struct json_writer *json, const char *key, struct value value) {
  char digits[VALUE_DIGITS_BYTES];
  begin_member(json, key);
  switch (value.type) {
  case VALUE_NULL: fputs("null", json->out); break;
  case VALUE_BOOLEAN: fputs(value.integer ? "true" : "false", json->out); break;
  case VALUE_INTEGER: fprintf(json->out, "%" PRId64, value.integer); break;
  case VALUE_REAL:
  case VALUE_ROUNDED: fputs(value_digits(value, digits), json->out); break;
  case VALUE_TEXT: json_quote(json->out, value.text); break;
  }
}

static void begin_container(struct json_writer *json, const char *key, char bracket) {
  begin_member(json, key);
  fputc(bracket, json->out);
  json->depth++;
  json->needs_comma = false;
}

static void end_container(struct json_writer *json, char bracket) {
  json->depth--;
  write_break(json);
  fputc(bracket, json->out);
  if (json->depth < json->one_line_depth) json->one_line_depth = 0;
  json->needs_comma = true;
  if (!json->depth) fputc('\n', json->out);
}

void json_begin_object(struct json_writer *json, const char *key) {
  begin_container(json, key, '{');
}

void json_begin_one_line_object(struct json_writer *json, const char *key) {
  begin_container(json, key, '{');
  if (!json->one_line_depth) json->one_line_depth = json->depth;
}

void json_end_object(struct json_writer *json) { end_container(json, '}'); }

void json_begin_array(struct json_writer *json, const char *key) {
  begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json) { end_container(json, ']'); }
