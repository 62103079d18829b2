// Adds the frames of host stacks to a trace. A trace gets shared, and an absolute path would reveal
// the machine and its user, so this is where every path is made relative.
#ifndef SCHEMA_FRAMES_H
#define SCHEMA_FRAMES_H

#include "schema/writer.h"

struct short_path {
  const char *text; // points into the path
  enum code_kind kind;
};

// Returns the path from its package on, or else from `folder` on, or else only the file's name.
// The path is of a source file, or of a binary that has no line information. `folder` is the run's
// working folder, and is nullptr if the path comes from another machine.
struct short_path frames_shorten(const char *path, const char *folder);

// The parts of a framework that a stack can be in.
enum framework_code {
  WITHIN_PYTORCH = 1 << 0,
  WITHIN_JAX = 1 << 1,
  WITHIN_OPTIMIZER = 1 << 2,
  WITHIN_UNFUSED_ADAM = 1 << 3,
  WITHIN_LOADING_BATCH = 1 << 4,    // a DataLoader without workers
  WITHIN_AWAITING_BATCH = 1 << 5,   // a DataLoader that waits for its workers
  WITHIN_MANAGING_WORKERS = 1 << 6, // a DataLoader that starts or ends them
  WITHIN_COMPILING = 1 << 7,
  WITHIN_KNOWN_WORK = ~(WITHIN_PYTORCH | WITHIN_JAX)
};

// Returns the bits that one of a framework's frames has by itself. `file` is a short path.
unsigned frames_framework_code(const char *file, const char *function);

// Returns the id of the frame, which is added if it is new, or UNKNOWN when memory runs out.
// `caller` is UNKNOWN for an outermost frame, and `function` is a string's id.
int64_t frames_add(struct writer *writer, int64_t caller, struct short_path path, int64_t function,
                   int64_t line);

// The same for a native function, whose name is demangled and has no parameters. The frames of the
// runtime, of CUDA's libraries and of nvcc's launch stubs say nothing, and are left out. So this
// returns the stack's innermost frame, which may be `caller`, or the caller of that.
int64_t frames_add_native(struct writer *writer, int64_t caller, struct short_path path,
                          const char *function, int64_t line);

#endif
