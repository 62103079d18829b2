// Knows the graphs that can run without a kernel record of their own, so that their launches are
// not taken for lost. A graph may only free memory, say, and CUPTI does not tie the kernels inside
// a conditional node to the launch.
#ifndef COLLECTOR_INJECT_TRACE_GRAPHS_H
#define COLLECTOR_INJECT_TRACE_GRAPHS_H

#include "collector/cuda/loader.h"

// Call after each instantiation. It calls the driver.
void graphs_instantiated(CUgraphExec executable, CUgraph graph);
// The program has enabled or disabled one of its nodes.
void graphs_node_switched(CUgraphExec executable);

bool graphs_may_leave_no_record(CUgraphExec executable);

#endif
