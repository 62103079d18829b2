// Tracks the CUDA graphs that can run without leaving a kernel record, so that their launches are
// not reported as lost. For example, a graph may only free memory, and CUPTI does not correlate the
// kernels inside a conditional node with the launch.
#ifndef COLLECTOR_INJECT_TRACE_GRAPHS_H
#define COLLECTOR_INJECT_TRACE_GRAPHS_H

#include "collector/cuda/loader.h"
#include "schema/base/hashmap.h"

#include <pthread.h>
#include <stdatomic.h>

// The owner initializes the mutex. The rest starts as zeroes.
struct graphs {
  pthread_mutex_t lock;
  struct hashmap exceptions; // the executable graphs that may leave no record
  atomic_bool has_exceptions;
};

// Call after each instantiation. It calls the driver.
void graphs_instantiated(struct graphs *graphs, CUgraphExec executable, CUgraph graph);
// Call when the program has enabled or disabled one of the graph's nodes.
void graphs_node_switched(struct graphs *graphs, CUgraphExec executable);

bool graphs_may_leave_no_record(struct graphs *graphs, CUgraphExec executable);

#endif
