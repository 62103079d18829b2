// Stores only the graphs that may leave no record. Most programs have none, and then a launch takes
// no lock.
#include "collector/inject/trace/graphs.h"

#include <stdlib.h>

enum { DEEPEST_NESTING = 16 };

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
static bool has_kernel(CUgraph graph, int depth) {
  size_t count = 0;
  if (depth > DEEPEST_NESTING || driver.cuGraphGetNodes(graph, nullptr, &count) || !count)
    return false;
  CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
  bool found = false;
  if (!nodes || driver.cuGraphGetNodes(graph, nodes, &count)) count = 0;
  for (size_t i = 0; !found && i < count; i++) {
    CUgraphNodeType type;
    CUgraph child;
    found =
        !driver.cuGraphNodeGetType(nodes[i], &type) &&
        (type == CU_GRAPH_NODE_TYPE_KERNEL ||
         (type == CU_GRAPH_NODE_TYPE_GRAPH &&
          !driver.cuGraphChildGraphNodeGetGraph(nodes[i], &child) && has_kernel(child, depth + 1)));
  }
  free(nodes);
  return found;
}

// A new graph may have the address of one that was destroyed.
static void classify(struct graphs *graphs, CUgraphExec executable, bool is_exception) {
  uintptr_t key = (uintptr_t)executable;
  pthread_mutex_lock(&graphs->lock);
  hashmap_remove(&graphs->exceptions, &key, sizeof key);
  if (is_exception && hashmap_add(&graphs->exceptions, &key, sizeof key, 0))
    graphs->has_exceptions = true;
  pthread_mutex_unlock(&graphs->lock);
}

void graphs_instantiated(struct graphs *graphs, CUgraphExec executable, CUgraph graph) {
  classify(graphs, executable, !has_kernel(graph, 0));
}

void graphs_node_switched(struct graphs *graphs, CUgraphExec executable) {
  classify(graphs, executable, true);
}

bool graphs_may_leave_no_record(struct graphs *graphs, CUgraphExec executable) {
  if (!graphs->has_exceptions) return false;
  uintptr_t key = (uintptr_t)executable;
  pthread_mutex_lock(&graphs->lock);
  bool found = hashmap_find(&graphs->exceptions, &key, sizeof key) != UNKNOWN;
  pthread_mutex_unlock(&graphs->lock);
  return found;
}
