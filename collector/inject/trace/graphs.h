// Knows the graphs that can run without a kernel record of their own, so that their launches are
// not taken for lost. A graph may only free memory, say, and CUPTI does not tie the kernels inside
// a conditional node to the launch.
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
// The program has enabled or disabled one of its nodes.
void graphs_node_switched(struct graphs *graphs, CUgraphExec executable);

bool graphs_may_leave_no_record(struct graphs *graphs, CUgraphExec executable);

#endif
