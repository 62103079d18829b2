// Follows which NVTX ranges each thread has open.
// A kernel may run long after the ranges around its launch have closed, so each launch is given a
// path: a node in a tree of range names. No name occurs twice between a node and the root.
#ifndef ANALYZER_TIMELINE_NVTX_STACK_H
#define ANALYZER_TIMELINE_NVTX_STACK_H

#include "analyzer/model/time.h"

struct nvtx_stack;

// The path of a launch outside all ranges. It is the root of the tree.
enum { NO_RANGES = 0 };

struct nvtx_path {
  int64_t parent; // always a lower number than the path itself
  int64_t name;   // of the innermost range
  bool selected;  // whether the selected name is on the path; true for all if none is selected
};

// `selected` is the argument of --range, or nullptr. Returns nullptr when memory runs out.
struct nvtx_stack *nvtx_stack_new(const struct tables *tables, const char *selected);
void nvtx_stack_free(struct nvtx_stack *stack);

// Ranges and calls must be given by rising start, and each range closed before any later event.
// Names are numbered from 0. Returns the range's name, or UNKNOWN when memory runs out.
int64_t nvtx_stack_open(struct nvtx_stack *stack, const struct range_record *range);
// Returns when the next range ends, or INT64_MAX if none is open.
int64_t nvtx_stack_next_end(const struct nvtx_stack *stack);
// Closes that range, and returns its name.
int64_t nvtx_stack_close(struct nvtx_stack *stack);
// Returns the path of a call, or UNKNOWN when memory runs out. A call whose thread is UNKNOWN gets
// the path of the first thread in its process that opened a range.
int64_t nvtx_stack_path_of(struct nvtx_stack *stack, const struct call_record *call);

const struct nvtx_path *nvtx_stack_path(const struct nvtx_stack *stack, int64_t path);
// The text lasts as long as the trace's tables.
const char *nvtx_stack_name(const struct nvtx_stack *stack, int64_t name);
// Whether any thread has the selected range open. It is always true if none is selected.
bool nvtx_stack_selected_open(const struct nvtx_stack *stack);

#endif
