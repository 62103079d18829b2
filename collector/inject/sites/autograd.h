// Ties the work of PyTorch's backward pass to the forward line that it belongs to.
//
// Each autograd node has a sequence number, which its thread counts up. A forward launch notes its
// stack under the numbers that are new since the thread's previous launch, so the forward operators
// need not be observed. A node that begins to run then looks its own number up.
#ifndef COLLECTOR_INJECT_SITES_AUTOGRAD_H
#define COLLECTOR_INJECT_SITES_AUTOGRAD_H

#include "collector/inject/stacks/key_table.h"

// Numbers are remembered for this many of the latest nodes.
enum { REMEMBERED_NODES = 1 << 17 };

// All zeroes is a valid start.
struct autograd {
  struct forward_stack {
    _Atomic uint64_t stack, check;
  } nodes[REMEMBERED_NODES];
  // A view makes a node and launches nothing. This has its stack, by the stack of the next launch
  // and the count of nodes from it to that launch.
  struct key_table views;
};

struct node_number {
  uint64_t thread; // as PyTorch counts threads
  int64_t sequence;
};

// Call in an operator window, when an operator that may make the node `sequence` starts.
void autograd_see_operator(int64_t sequence, uint64_t stack);
// Call at each launch or copy, with the number that the calling thread's next node will have.
void autograd_see_launch(struct autograd *autograd, struct node_number next, uint64_t stack,
                         bool backward);

// A node that is running on the calling thread.
struct running_node {
  const void *record;    // nullptr once it has ended
  uint64_t stack;        // its forward stack, or 0
  const char *top_frame; // the thread's innermost Python frame when the node began
};

void autograd_begin_node(struct autograd *autograd, struct node_number number, const void *record,
                         const char *top_frame);
void autograd_end_node(const void *record);
// Returns the innermost running node. If there is none it returns the one that ended last, because
// the engine goes on to add up and reduce its gradients. Its stack is 0 if none has run.
struct running_node autograd_current_node(void);

#endif
