// What tracing adds to each launch, as tests/workloads/launches.cu measures it.
#ifndef ANALYZER_MODEL_TRACING_COST_H
#define ANALYZER_MODEL_TRACING_COST_H

#include <math.h>
#include <stdbool.h>

enum { TRACED_CALL_NS = 3000, TRACED_GAP_NS = 210, TRACED_NODE_NS = 330 };
// Alone, a graph's launch takes no longer than this however many nodes it has. Traced, each adds.
enum { GRAPH_CALL_NS = 7000 };

// On a faster host the cost is less, and never most of a plain call.
static inline double tracing_cost_in_call(double call_ns, bool is_graph) {
  return fmax(fmin(TRACED_CALL_NS, call_ns * 2 / 3), is_graph ? call_ns - GRAPH_CALL_NS : 0);
}

#endif
