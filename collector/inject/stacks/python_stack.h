// Walks a thread's Python frames, without the GIL.
//
// A thread that is inside a CUDA call cannot pop its own frames, so it reads them directly, once
// the first walks have shown that the layout is right. Every other read goes through safe_read.
#ifndef COLLECTOR_INJECT_STACKS_PYTHON_STACK_H
#define COLLECTOR_INJECT_STACKS_PYTHON_STACK_H

#include "collector/inject/stacks/described.h"
#include "collector/inject/stacks/python.h"

// A deeper stack loses its outermost frames.
enum { MAX_PYTHON_FRAMES = 256 };

struct python_frame {
  const char *address, *code;
  int64_t offset;    // of its instruction in the bytecode
  uint64_t identity; // a hash of the code and the offset
};

// The owner fills in `python` and sets `enabled`. The rest starts as zeroes.
struct python_stacks {
  struct python python;
  atomic_bool enabled; // it is cleared when a self-check fails
  atomic_int checked_walks;
};

// Returns the calling thread's innermost frame, or nullptr.
const char *python_stack_top(struct python_stacks *stacks);
// Lists the calling thread's innermost frames, and returns how many there are.
size_t python_stack_frames(struct python_stacks *stacks, struct python_frame *frames, size_t most);

// Returns the key of the calling thread's stack, or `caller` if it has no frames. Only the frames
// inside `base` count, which may be nullptr, and the outermost of those gets `caller` as its
// caller.
uint64_t python_stack_own(struct python_stacks *stacks, struct described *described,
                          uint64_t caller, const char *base);
// Returns the key of another thread's stack, or 0 if that changed while it was being read. The
// thread may have ended.
uint64_t python_stack_other(struct python_stacks *stacks, struct described *described,
                            const char *thread_state);

#endif
