// Uses iconv, which unlike printf ignores the program's locale.
#include "collector/inject/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

const char *utf8_of(const wchar_t *wide, char text[MAX_UTF8_BYTES]) {
  int saved_errno = errno;
  iconv_t converter = iconv_open("UTF-8//IGNORE", "WCHAR_T");
  char *in = (char *)wide, *out = text;
  size_t left = wide ? wcslen(wide) * sizeof *wide : 0, room = MAX_UTF8_BYTES - 1;
  if ((intptr_t)converter != -1) {
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
  }
  *out = 0;
  errno = saved_errno;
  return text;
}
