// Keeps the Python calls and the operators of a PyTorch trace, which it has under with_stack and
// record_shapes, and finds those that were under way on a thread at a given time.
#ifndef ANALYZER_IMPORT_PYTORCH_HOST_SPANS_H
#define ANALYZER_IMPORT_PYTORCH_HOST_SPANS_H

#include "analyzer/import/builder.h"
#include "analyzer/import/pytorch/json_scan.h"

// Texts are ids in the import's strings, or UNKNOWN.
struct host_span {
  int64_t start_ns, end_ns, thread; // in the file's times
  int32_t name, inputs;
  int32_t stack;    // an operator's, in traces before 2022, which have no Python calls
  int32_t parent;   // the span that encloses it, or UNKNOWN
  int64_t sequence; // the number of an operator's autograd node, or UNKNOWN
  bool is_backward; // it is that node, and not the forward operator that made it
};

struct span_list {
  struct host_span *items;
  size_t count, capacity;
};

// All zeroes is a valid start.
struct host_spans {
  struct span_list python, operators;
  bool has_shapes, has_stacks;
};

// The span must have its times, its thread and its name.
void host_spans_add_python(struct host_spans *spans, struct builder *builder,
                           struct host_span span);
void host_spans_add_operator(struct host_spans *spans, struct builder *builder, const char *name,
                             struct host_span span, struct slice arguments);
void host_spans_free(struct host_spans *spans);

// Call once all spans have been added.
void span_list_nest(struct span_list *list);
// Returns the position of the innermost span, or UNKNOWN.
int32_t span_list_find(const struct span_list *list, int64_t thread, int64_t at_ns);

#endif
