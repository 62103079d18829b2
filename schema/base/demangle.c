// Runs libiberty's demangler with limits on its input and its output.
#include "schema/base/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

// Symbols are untrusted: the demangler's stack use grows with its input, and its output can grow
// exponentially.
enum { MAX_SYMBOL_BYTES = 16384, MAX_DEMANGLED_BYTES = 65536 };

struct demangled {
  jmp_buf overflow;
  size_t length;
  char text[MAX_DEMANGLED_BYTES];
};

static void append_demangled(const char *piece, size_t length, void *context) {
  struct demangled *demangled = context;
  // The callback form of the demangler allocates nothing, so jumping out of it leaks nothing.
  if (length >= sizeof demangled->text - demangled->length) longjmp(demangled->overflow, 1);
  memcpy(demangled->text + demangled->length, piece, length);
  demangled->length += length;
}

char *symbol_demangle(const char *symbol, bool whole) {
  struct demangled demangled;
  demangled.length = 0;
  if (strlen(symbol) > MAX_SYMBOL_BYTES) return strdup(symbol);
  if (setjmp(demangled.overflow)) return strdup(symbol);
  int options = whole ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
  return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, append_demangled,
                                    &demangled)
             ? strndup(demangled.text, demangled.length)
             : strdup(symbol);
}
