// Instantiating clones every node. It then moves the nodes of child graphs into the outer graph,
// which gives them new ids, and CUPTI has no callback for that. XLA puts each cuBLAS call in a
// child graph.
#include "collector/inject/trace/graph_nodes.h"

#include <stdlib.h>

struct clone {
  CUgraph graph;
  CUgraphNode node, original;
  uint64_t id;
};

// Those that the calling thread's instantiation has made so far.
static thread_local ARRAY(struct clone) clones;

// Returns 0 on failure.
static uint64_t id_of(CUgraphNode node) {
  uint64_t id;
  return cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

static void send_copy(struct connection *connection, uint64_t node, uint64_t original) {
  if (node && original && node != original)
    connection_put(connection, MESSAGE_GRAPH_NODE, &(struct graph_node_message){node, original},
                   nullptr);
}

void graph_nodes_created(struct connection *connection, const CUpti_GraphData *graph,
                         struct site_key site) {
  struct graph_node_message node = {.site = site};
  struct error error;
  if (!site.stack && !site.operator_key) return;
  if (loader_check_result(cupti.cuptiGetGraphNodeId(graph->node, &node.node), "cuptiGetGraphNodeId",
                          &error))
    connection_put(connection, MESSAGE_GRAPH_NODE, &node, nullptr);
  else
    connection_note(connection, NOTE_OTHER,
                    "A graph's kernels have the line that launches it, and not their own: %s.",
                    error.text);
}

void graph_nodes_cloned(struct connection *connection, const CUpti_GraphData *graph,
                        bool is_instantiating) {
  struct clone clone = {graph->graph, graph->node, graph->originalNode, id_of(graph->node)};
  send_copy(connection, clone.id, id_of(clone.original));
  if (is_instantiating) (void)ARRAY_PUSH(&clones, clone);
}

// A node that does no work may not have been kept.
static bool does_work(CUgraphNode node) {
  CUgraphNodeType type;
  return driver.cuGraphNodeGetType(node, &type) == CUDA_SUCCESS &&
         (type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
          type == CU_GRAPH_NODE_TYPE_MEMSET);
}

// A child graph is cloned before its node is, so the last clone is of the outer graph.
void graph_nodes_instantiated(struct connection *connection, bool succeeded) {
  for (size_t i = 0; succeeded && i < clones.count; i++) {
    const struct clone *clone = &clones.items[i];
    if (clone->graph != clones.items[clones.count - 1].graph && does_work(clone->original))
      send_copy(connection, id_of(clone->node), clone->id);
  }
  free(clones.items);
  clones = (typeof(clones)){};
}
