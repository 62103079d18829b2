// Escapes untrusted text. The C library decides what is valid UTF-8 and what is a control
// character.
#include "schema/base/escape.h"

#include "schema/base/error.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

void escape_prepare(void) { setlocale(LC_CTYPE, "C.UTF-8"); }

// Runs of plain ASCII are written in one call. If `controls` is set, control characters and the
// noncharacters U+FFFE and U+FFFF pass through unescaped.
static void print(FILE *out, const char *text, const char *special, const char *escape,
                  bool controls) {
  for (size_t left = strlen(text), size; left; text += size, left -= size) {
    for (size = 0;
         text[size] >= ' ' && text[size] <= '~' && !(*special && strchr(special, text[size]));)
      size++;
    if (size) {
      fwrite(text, 1, size, out);
      continue;
    }
    wchar_t character;
    size = mbrtowc(&character, text, left, &(mbstate_t){});
    if (size > left || character > 0x10ffff ||
        (!controls && (character == 0xfffe || character == 0xffff)) ||
        (!controls && iswcntrl((wint_t)character))) {
      size = 1;
      fprintf(out, "\\x%02x", (unsigned char)*text);
      continue;
    }
    if (size == 1 && strchr(special, *text)) fputs(escape, out);
    fwrite(text, 1, size, out);
  }
}

void escape_print(FILE *out, const char *text, const char *special, const char *escape) {
  print(out, text, special, escape, false);
}

int escape_fit(const char *text, size_t most) {
  size_t length = strnlen(text, most);
  while (length && ((unsigned char)text[length] & 0xc0) == 0x80) length--;
  return (int)length;
}

char *escape_copy(const char *text, bool keep_controls) {
  char *copy = nullptr;
  size_t size;
  FILE *out = open_memstream(&copy, &size);
  if (out) print(out, text, "", "", keep_controls);
  if (out && !fclose(out) && copy) return copy;
  free(copy);
  error_note_oom();
  return nullptr;
}
