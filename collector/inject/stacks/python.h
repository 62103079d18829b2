// Finds the program's CPython, and knows the private layouts of its objects. Nothing here takes the
// GIL, counts a reference or allocates an object.
#ifndef COLLECTOR_INJECT_STACKS_PYTHON_H
#define COLLECTOR_INJECT_STACKS_PYTHON_H

#include "collector/inject/utf8.h"
#include "schema/base/error.h"
#include <stdint.h>

// Offsets in bytes, from offsetof against each release's headers. An offset that a release has no
// use for is 0.
struct python_layout {
  int minor;
  bool free_threaded;
  struct {
    size_t top_frame; // in 3.11 and 3.12 this leads to a _PyCFrame,
    size_t in_cframe; // which has the frame here
  } thread;
  struct {
    size_t previous, code, instruction, locals, owner, bytecode_copy;
  } frame;
  struct {
    size_t file, function, first_line, line_table, bytecode, first_traceable, version,
        bytecode_copies;
  } code;
  struct {
    size_t ascii, other; // where the characters start
    int state_shift;     // where the bits for `kind`, `compact` and `ascii` start
  } text;
  size_t tuple_items;
};

struct python {
  const struct python_layout *layout;
  size_t header_bytes; // of a PyObject, which ends with its type
  void *(*this_thread_state)(void);
  int (*is_finalizing)(void);
  const void *code_type, *bytes_type, *tuple_type;
};

// True if the program is running a Python interpreter.
bool python_is_running(void);
// Fails if that interpreter's layouts are not known.
bool python_find(struct python *python, struct error *error);

// Returns the calling thread's PyThreadState, or nullptr if it has none or Python is shutting down.
const char *python_thread_state(const struct python *python);
// The rest read with safe_read, so the object may be anything.
bool python_has_type(const struct python *python, const char *object, const void *type);
// Converts a str. Returns false if the object is not an ordinary one.
bool python_text(const struct python *python, const char *object, char text[MAX_UTF8_BYTES]);

// The bits of a str's state, after `state_shift`.
enum { TEXT_WIDTH = 7, TEXT_IS_COMPACT = 8, TEXT_IS_ASCII = 16 };
// In a str the length, the hash and the state follow the header. In a bytes object the data do.
enum { AFTER_LENGTH_AND_HASH = 16 };

#endif
