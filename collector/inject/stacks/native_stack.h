// Finds the calling thread's native stack. Unwinding costs more than a launch, so it is done once
// for each stack. That remembers where each return address lies, and later calls only read those
// words.
#ifndef COLLECTOR_INJECT_STACKS_NATIVE_STACK_H
#define COLLECTOR_INJECT_STACKS_NATIVE_STACK_H

#include "collector/inject/stacks/described.h"

// All zeroes is a valid start.
struct native_stacks {
  // From a hash of the innermost return addresses, to where the next one lies or to the stack's
  // key.
  struct key_table paths;
  _Atomic int64_t unwinds;
};

// Returns the stack's key, or 0. `calls` is how many calls the process has made so far, and limits
// how often it may unwind.
uint64_t native_stack_own(struct native_stacks *stacks, struct described *described, int64_t calls);

#endif
