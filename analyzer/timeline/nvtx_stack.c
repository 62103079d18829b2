// Keeps a stack of open ranges for each thread, and a heap of the times at which they end.
#include "analyzer/timeline/nvtx_stack.h"

#include "schema/base/hashmap.h"

#include <stdlib.h>
#include <string.h>

// Ranges that a thread opens beyond this depth are timed, but get no launches.
enum { MAX_DEPTH = 64 };

struct thread {
  int64_t process, id;
  int64_t first;    // the process's first thread with a range, whose ranges this one inherits
  bool independent; // set on a first thread that has launched at the same time as another thread
  int64_t launching_until_ns; // the end of a first thread's latest launch call
  int64_t helped_until_ns;    // the end of the latest launch call of its process's other threads
  ARRAY(int64_t) names;       // of its open ranges, outermost first
  int64_t path, path_base;    // the cached path of those, and the inherited path that it extends
};

struct ending {
  int64_t end_ns, thread, name;
};

struct nvtx_stack {
  const struct tables *tables;
  const char *selected;
  int64_t selected_name, selected_open, latest_thread;
  ARRAY(const char *) names;
  ARRAY(struct nvtx_path) nodes;
  ARRAY(struct thread) threads;
  ARRAY(struct ending) endings; // a heap, the earliest on top
  struct hashmap name_ids, node_ids, thread_ids;
  int64_t names_of_strings[]; // each is a name's number plus one, or 0
};

struct nvtx_stack *nvtx_stack_new(const struct tables *tables, const char *selected) {
  struct nvtx_stack *stack =
      calloc(1, sizeof *stack + tables->of[TABLE_STRINGS].count * sizeof(int64_t));
  if (!stack) return nullptr;
  *stack = (struct nvtx_stack){tables, selected, UNKNOWN};
  if (ARRAY_PUSH(&stack->nodes, (struct nvtx_path){NO_RANGES, UNKNOWN, !selected})) return stack;
  free(stack);
  return nullptr;
}

void nvtx_stack_free(struct nvtx_stack *stack) {
  if (!stack) return;
  for (size_t i = 0; i < stack->threads.count; i++) free(stack->threads.items[i].names.items);
  free(stack->names.items);
  free(stack->nodes.items);
  free(stack->threads.items);
  free(stack->endings.items);
  hashmap_clear(&stack->name_ids);
  hashmap_clear(&stack->node_ids);
  hashmap_clear(&stack->thread_ids);
  free(stack);
}

// PyTorch's numbered steps all get one name, except for a step that --range selects by its number.
static int64_t name_of_text(struct nvtx_stack *stack, const char *text) {
  if (is_step_range(text) && strcmp(text, stack->selected ?: "") != 0) text = STEP_RANGE;
  int64_t name = hashmap_find(&stack->name_ids, text, strlen(text) + 1);
  if (name != UNKNOWN) return name;
  name = (int64_t)stack->names.count;
  if (stack->selected && !strcmp(text, stack->selected)) stack->selected_name = name;
  return ARRAY_PUSH(&stack->names, text) &&
                 hashmap_add(&stack->name_ids, text, strlen(text) + 1, name)
             ? name
             : UNKNOWN;
}

static int64_t find_name(struct nvtx_stack *stack, int64_t string) {
  int64_t *known = &stack->names_of_strings[string];
  if (!*known) *known = 1 + name_of_text(stack, tables_string(stack->tables, string));
  return *known - 1;
}

static int64_t known_thread(const struct nvtx_stack *stack, int64_t process, int64_t thread) {
  return hashmap_find(&stack->thread_ids, (int64_t[]){process, thread}, sizeof(int64_t[2]));
}

static int64_t find_thread(struct nvtx_stack *stack, int64_t process, int64_t thread) {
  int64_t at = known_thread(stack, process, thread);
  if (at != UNKNOWN) return at;
  at = (int64_t)stack->threads.count;
  int64_t first = known_thread(stack, process, UNKNOWN);
  struct hashmap *index = &stack->thread_ids;
  bool added = ARRAY_PUSH(&stack->threads,
                          (struct thread){process, thread, first == UNKNOWN ? at : first}) &&
               hashmap_add(index, (int64_t[]){process, thread}, sizeof(int64_t[2]), at) &&
               (first != UNKNOWN ||
                hashmap_add(index, (int64_t[]){process, UNKNOWN}, sizeof(int64_t[2]), at));
  return added ? at : UNKNOWN;
}

int64_t nvtx_stack_open(struct nvtx_stack *stack, const struct range_record *range) {
  struct ending ending = {range->end_ns, find_thread(stack, range->process, range->thread),
                          find_name(stack, range->name)};
  if (ending.thread == UNKNOWN || ending.name == UNKNOWN) return UNKNOWN;
  struct thread *thread = &stack->threads.items[ending.thread];
  thread->path_base = UNKNOWN;
  if (thread->names.count >= MAX_DEPTH && ending.name != stack->selected_name)
    ending.thread = UNKNOWN;
  else if (!ARRAY_PUSH(&thread->names, ending.name))
    return UNKNOWN;
  if (!ARRAY_PUSH(&stack->endings, ending)) return UNKNOWN;
  struct ending *heap = stack->endings.items;
  size_t at = stack->endings.count - 1;
  for (; at && heap[(at - 1) / 2].end_ns > ending.end_ns; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = ending;
  stack->selected_open += ending.name == stack->selected_name;
  return ending.name;
}

const char *nvtx_stack_name(const struct nvtx_stack *stack, int64_t name) {
  return stack->names.items[name];
}

int64_t nvtx_stack_next_end(const struct nvtx_stack *stack) {
  return stack->endings.count ? stack->endings.items[0].end_ns : INT64_MAX;
}

int64_t nvtx_stack_close(struct nvtx_stack *stack) {
  struct ending *heap = stack->endings.items, ending = heap[0],
                moved = heap[--stack->endings.count];
  size_t at = 0;
  for (size_t child; (child = 2 * at + 1) < stack->endings.count; at = child) {
    if (child + 1 < stack->endings.count && heap[child + 1].end_ns < heap[child].end_ns) child++;
    if (moved.end_ns <= heap[child].end_ns) break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
  stack->selected_open -= ending.name == stack->selected_name;
  if (ending.thread == UNKNOWN) return ending.name;
  struct thread *thread = &stack->threads.items[ending.thread];
  int64_t *last = thread->names.items + --thread->names.count, *open = last;
  while (*open != ending.name) open--;
  memmove(open, open + 1, (size_t)(last - open) * sizeof *open);
  thread->path_base = UNKNOWN;
  return ending.name;
}

static int64_t extend(struct nvtx_stack *stack, int64_t path, int64_t name) {
  int64_t key[] = {path, name}, longer = hashmap_find(&stack->node_ids, key, sizeof key);
  if (longer != UNKNOWN) return longer;
  const struct nvtx_path *nodes = stack->nodes.items;
  for (int64_t at = path; at != NO_RANGES; at = nodes[at].parent)
    if (nodes[at].name == name) return path;
  struct nvtx_path node = {path, name, nodes[path].selected || name == stack->selected_name};
  longer = (int64_t)stack->nodes.count;
  return ARRAY_PUSH(&stack->nodes, node) && hashmap_add(&stack->node_ids, key, sizeof key, longer)
             ? longer
             : UNKNOWN;
}

static int64_t path_from(struct nvtx_stack *stack, struct thread *thread, int64_t base) {
  if (base == UNKNOWN) return UNKNOWN;
  if (thread->path_base == base) return thread->path;
  thread->path = thread->path_base = base;
  for (size_t i = 0; i < MIN(thread->names.count, MAX_DEPTH + 1) && thread->path != UNKNOWN; i++)
    thread->path = extend(stack, thread->path, thread->names.items[i]);
  return thread->path;
}

// PyTorch launches a backward pass from a thread of its own, while the user's thread waits inside
// its range, so other threads inherit the first thread's ranges. That stops once the first thread
// launches at the same moment as another, which shows that it is just one worker among several.
int64_t nvtx_stack_path_of(struct nvtx_stack *stack, const struct call_record *call) {
  if (!stack->threads.count) return NO_RANGES;
  const struct thread *latest = &stack->threads.items[stack->latest_thread];
  if (latest->process != call->process || latest->id != call->thread) {
    if (known_thread(stack, call->process, UNKNOWN) == UNKNOWN) return NO_RANGES;
    int64_t at = find_thread(stack, call->process, call->thread);
    if (at == UNKNOWN) return UNKNOWN;
    stack->latest_thread = at;
  }
  struct thread *thread = &stack->threads.items[stack->latest_thread],
                *first = &stack->threads.items[thread->first];
  if (call->role == CALL_LAUNCH) {
    first->independent |=
        call->start_ns < (thread == first ? first->helped_until_ns : first->launching_until_ns);
    *(thread == first ? &first->launching_until_ns : &first->helped_until_ns) = call->end_ns;
  }
  return path_from(stack, thread,
                   thread == first || first->independent ? NO_RANGES
                                                         : path_from(stack, first, NO_RANGES));
}

const struct nvtx_path *nvtx_stack_path(const struct nvtx_stack *stack, int64_t path) {
  return &stack->nodes.items[path];
}

bool nvtx_stack_selected_open(const struct nvtx_stack *stack) {
  return !stack->selected || stack->selected_open;
}
