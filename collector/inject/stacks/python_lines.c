// The formats are those of Objects/lnotab_notes.txt and InternalDocs/code_objects.md in CPython.
#include "collector/inject/stacks/python_lines.h"

#include "schema/tables.h"

// Up to 3.10 the table has pairs of bytes: a length of bytecode, and a signed change of line.
// In 3.9 the change applies after that bytecode, and in 3.10 before it.
static int64_t find_in_pairs(struct line_table table, int64_t offset) {
  enum { NO_LINE = -128 };
  int64_t line = table.first_line;
  for (size_t at = 0; at + 1 < table.size; at += 2) {
    int change = table.bytes[at + 1] - (table.bytes[at + 1] < 128 ? 0 : 256);
    bool has_line = table.minor == 9 || change != NO_LINE;
    if ((offset -= table.bytes[at]) < 0)
      return table.minor == 9 ? line : has_line ? line + change : UNKNOWN;
    if (has_line) line += change;
  }
  return line;
}

// Six bits in each byte, least significant first. The lowest bit of the result is its sign.
static int64_t signed_varint(const unsigned char *at, const unsigned char *end) {
  int64_t value = 0;
  for (int shift = 0; at < end && shift <= 30; shift += 6) {
    value |= (int64_t)(*at & 63) << shift;
    if (!(*at++ & 64)) break;
  }
  return value & 1 ? -(value >> 1) : value >> 1;
}

// From 3.11 on, only the first byte of an entry has its high bit set. That byte has the entry's
// form, and how many two-byte instructions it covers.
static int64_t find_in_locations(struct line_table table, int64_t offset) {
  enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LOCATION = 15 };
  int64_t line = table.first_line;
  for (const unsigned char *at = table.bytes, *end = at + table.size; at < end; at++) {
    if (!(*at & 128)) continue;
    int form = *at >> 3 & 15;
    if (form == NO_COLUMNS || form == LONG)
      line += signed_varint(at + 1, end);
    else if (form > SAME_LINE && form < NO_COLUMNS)
      line += form - SAME_LINE;
    if ((offset -= INT64_C(2) * ((*at & 7) + 1)) < 0) return form == NO_LOCATION ? UNKNOWN : line;
  }
  return UNKNOWN;
}

int64_t python_lines_find(struct line_table table, int64_t offset) {
  if (offset < 0) return table.first_line;
  return table.minor < 11 ? find_in_pairs(table, offset) : find_in_locations(table, offset);
}
