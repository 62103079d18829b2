// Threads share the ring of nodes without a lock, and an entry's check shows if it is torn or
// stale.
#include "collector/inject/sites/autograd.h"

#include "collector/inject/stacks/described.h"

// Nodes nest when a backward function runs another backward pass, as checkpointing does.
enum { MOST_NODES_BETWEEN_LAUNCHES = 64, DEEPEST_NESTING = 8 };

static thread_local struct {
  int64_t next_sequence; // at its latest launch
  struct seen_operator {
    int64_t sequence;
    uint64_t stack;
  } operators[MOST_NODES_BETWEEN_LAUNCHES];
  size_t depth;
  struct running_node running[DEEPEST_NESTING], latest;
} thread;

static uint64_t hash_of(struct node_number number) {
  return hash_step(0, number.thread) + (uint64_t)number.sequence;
}

// Operators that make no node have the same number as the next that does, so the last one counts.
void autograd_see_operator(int64_t sequence, uint64_t stack) {
  thread.operators[(uint64_t)sequence % COUNT_OF(thread.operators)] =
      (struct seen_operator){sequence, stack};
}

void autograd_see_launch(struct autograd *autograd, struct node_number next, uint64_t stack,
                         bool backward) {
  struct node_number node = {
      next.thread, MAX(thread.next_sequence, next.sequence - MOST_NODES_BETWEEN_LAUNCHES)};
  for (thread.next_sequence = next.sequence; node.sequence < next.sequence; node.sequence++) {
    const struct seen_operator *seen =
        &thread.operators[(uint64_t)node.sequence % COUNT_OF(thread.operators)];
    uint64_t view = frame_key(stack + backward, (uint64_t)(next.sequence - node.sequence)),
             hash = hash_of(node);
    bool was_seen = seen->sequence == node.sequence && seen->stack;
    if (was_seen && seen->stack != (key_table_get(&autograd->views, view) ?: stack))
      key_table_set(&autograd->views, view, seen->stack);
    uint64_t forward = was_seen ? seen->stack : key_table_get(&autograd->views, view) ?: stack;
    struct forward_stack *entry = &autograd->nodes[hash % REMEMBERED_NODES];
    atomic_store_explicit(&entry->stack, forward, memory_order_relaxed);
    atomic_store_explicit(&entry->check, forward ^ hash, memory_order_relaxed);
  }
}

// AccumulateGrad has no number, and stores the gradient that an earlier node computed.
void autograd_begin_node(struct autograd *autograd, struct node_number number, const void *record,
                         const char *top_frame) {
  uint64_t hash = hash_of(number);
  const struct forward_stack *entry = &autograd->nodes[hash % REMEMBERED_NODES];
  uint64_t stack = entry->stack;
  if ((stack ^ hash) != entry->check) stack = 0;
  if (thread.depth < DEEPEST_NESTING)
    thread.running[thread.depth++] =
        (struct running_node){record, number.sequence < 0 ? thread.latest.stack : stack, top_frame};
}

void autograd_end_node(const void *record) {
  if (!thread.depth || thread.running[thread.depth - 1].record != record) return;
  thread.latest = thread.running[--thread.depth];
  thread.latest.record = nullptr;
}

struct running_node autograd_current_node(void) {
  return thread.depth ? thread.running[thread.depth - 1] : thread.latest;
}
