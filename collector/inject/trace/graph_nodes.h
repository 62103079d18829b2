// Tells gpucollect the site at which each node of a CUDA graph was made, and which nodes are copies
// of which. A replayed kernel's record names its node, so a replay needs no work on the launching
// thread.
#ifndef COLLECTOR_INJECT_TRACE_GRAPH_NODES_H
#define COLLECTOR_INJECT_TRACE_GRAPH_NODES_H

#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"

// Call from CUPTI's callbacks for a node that has been created, or cloned.
void graph_nodes_created(struct connection *connection, const CUpti_GraphData *graph,
                         struct site_key site);
void graph_nodes_cloned(struct connection *connection, const CUpti_GraphData *graph,
                        bool is_instantiating);
// Call when the thread's call to instantiate a graph returns.
void graph_nodes_instantiated(struct connection *connection, bool succeeded);

#endif
