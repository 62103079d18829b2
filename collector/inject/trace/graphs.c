// Only the exceptions are kept, and most programs have none, so their launches take no lock.
#include "collector/inject/trace/graphs.h"

#include "schema/base/hashmap.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { DEEPEST_NESTING = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hashmap exceptions;
static atomic_bool has_exceptions;

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
static bool has_kernel(CUgraph graph, int depth) {
  size_t count = 0;
  if (depth > DEEPEST_NESTING || driver.cuGraphGetNodes(graph, NULL, &count) || !count)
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
static void classify(CUgraphExec executable, bool is_exception) {
  uintptr_t key = (uintptr_t)executable;
  pthread_mutex_lock(&lock);
  hashmap_remove(&exceptions, &key, sizeof key);
  if (is_exception && hashmap_add(&exceptions, &key, sizeof key, 0)) has_exceptions = true;
  pthread_mutex_unlock(&lock);
}

void graphs_instantiated(CUgraphExec executable, CUgraph graph) {
  classify(executable, !has_kernel(graph, 0));
}

void graphs_node_switched(CUgraphExec executable) { classify(executable, true); }

bool graphs_may_leave_no_record(CUgraphExec executable) {
  if (!has_exceptions) return false;
  uintptr_t key = (uintptr_t)executable;
  pthread_mutex_lock(&lock);
  bool found = hashmap_find(&exceptions, &key, sizeof key) != UNKNOWN;
  pthread_mutex_unlock(&lock);
  return found;
}
