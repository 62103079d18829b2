// A kernel runs long after its ranges have closed, so its launch keeps a path: a node in a tree of
// names, none of which occurs twice between a node and the root.
#include "analyzer/timeline/nvtx_stack.h"

#include "schema/base/hashmap.h"

#include <stdlib.h>
#include <string.h>

// Ranges that a thread opens beyond this depth are timed, but get no launches.
enum { MAX_DEPTH = 64 };

struct node {
  int64_t parent, name;
  bool inside;
  struct range_total work;
};

struct name {
  struct range_total total;
  int64_t timed; // how many of its ranges are being timed
};

struct thread {
  int64_t process, id;
  int64_t first; // the thread whose ranges it works for, unless that launches beside it
  bool independent;
  int64_t launching_until_ns, helped_until_ns; // the second is for the threads that work for it
  ARRAY(int64_t) names;                        // open
  int64_t path, path_base;                     // the path as last worked out, and from which
};

struct ending {
  int64_t end_ns, thread, name;
};

struct ranges {
  const struct tables *tables;
  const char *chosen;
  int64_t chosen_name, chosen_open, latest_thread;
  ARRAY(struct name) names;
  ARRAY(struct node) nodes;
  ARRAY(struct thread) threads;
  ARRAY(struct ending) endings; // a heap, the earliest on top
  struct hashmap name_index, node_index, thread_index;
  int64_t names_of_strings[]; // each is a name's number plus one, or 0
};

struct ranges *ranges_new(const struct tables *tables, const char *chosen) {
  struct ranges *ranges =
      calloc(1, sizeof *ranges + tables->of[TABLE_STRINGS].count * sizeof(int64_t));
  if (!ranges) return NULL;
  *ranges = (struct ranges){tables, chosen, UNKNOWN};
  if (ARRAY_PUSH(&ranges->nodes, (struct node){NO_RANGES, UNKNOWN, !chosen})) return ranges;
  free(ranges);
  return NULL;
}

void ranges_free(struct ranges *ranges) {
  if (!ranges) return;
  for (size_t i = 0; i < ranges->threads.count; i++) free(ranges->threads.items[i].names.items);
  free(ranges->names.items);
  free(ranges->nodes.items);
  free(ranges->threads.items);
  free(ranges->endings.items);
  hashmap_clear(&ranges->name_index);
  hashmap_clear(&ranges->node_index);
  hashmap_clear(&ranges->thread_index);
  free(ranges);
}

// PyTorch's steps count as one range, but for one that is asked for.
static int64_t name_of_text(struct ranges *ranges, const char *text) {
  if (is_step_range(text) && strcmp(text, ranges->chosen ?: "") != 0) text = STEP_RANGE;
  int64_t name = hashmap_find(&ranges->name_index, text, strlen(text) + 1);
  if (name != UNKNOWN) return name;
  name = (int64_t)ranges->names.count;
  if (ranges->chosen && !strcmp(text, ranges->chosen)) ranges->chosen_name = name;
  return ARRAY_PUSH(&ranges->names, (struct name){{text}}) &&
                 hashmap_add(&ranges->name_index, text, strlen(text) + 1, name)
             ? name
             : UNKNOWN;
}

static int64_t find_name(struct ranges *ranges, int64_t string) {
  int64_t *known = &ranges->names_of_strings[string];
  if (!*known) *known = 1 + name_of_text(ranges, tables_string(ranges->tables, string));
  return *known - 1;
}

static int64_t known_thread(const struct ranges *ranges, int64_t process, int64_t thread) {
  return hashmap_find(&ranges->thread_index, (int64_t[]){process, thread}, sizeof(int64_t[2]));
}

static int64_t find_thread(struct ranges *ranges, int64_t process, int64_t thread) {
  int64_t at = known_thread(ranges, process, thread);
  if (at != UNKNOWN) return at;
  at = (int64_t)ranges->threads.count;
  int64_t first = known_thread(ranges, process, UNKNOWN);
  struct hashmap *index = &ranges->thread_index;
  bool added = ARRAY_PUSH(&ranges->threads,
                          (struct thread){process, thread, first == UNKNOWN ? at : first}) &&
               hashmap_add(index, (int64_t[]){process, thread}, sizeof(int64_t[2]), at) &&
               (first != UNKNOWN ||
                hashmap_add(index, (int64_t[]){process, UNKNOWN}, sizeof(int64_t[2]), at));
  return added ? at : UNKNOWN;
}

int64_t ranges_open(struct ranges *ranges, const struct range_record *range) {
  struct ending ending = {range->end_ns, find_thread(ranges, range->process, range->thread),
                          find_name(ranges, range->name)};
  if (ending.thread == UNKNOWN || ending.name == UNKNOWN) return UNKNOWN;
  struct thread *thread = &ranges->threads.items[ending.thread];
  thread->path_base = UNKNOWN;
  if (thread->names.count >= MAX_DEPTH && ending.name != ranges->chosen_name)
    ending.thread = UNKNOWN;
  else if (!ARRAY_PUSH(&thread->names, ending.name))
    return UNKNOWN;
  if (!ARRAY_PUSH(&ranges->endings, ending)) return UNKNOWN;
  struct ending *heap = ranges->endings.items;
  size_t at = ranges->endings.count - 1;
  for (; at && heap[(at - 1) / 2].end_ns > ending.end_ns; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = ending;
  ranges->chosen_open += ending.name == ranges->chosen_name;
  return ending.name;
}

const char *ranges_name(const struct ranges *ranges, int64_t name) {
  return ranges->names.items[name].total.name;
}

int64_t ranges_next_end(const struct ranges *ranges) {
  return ranges->endings.count ? ranges->endings.items[0].end_ns : INT64_MAX;
}

int64_t ranges_close(struct ranges *ranges) {
  struct ending *heap = ranges->endings.items, ending = heap[0],
                moved = heap[--ranges->endings.count];
  size_t at = 0;
  for (size_t child; (child = 2 * at + 1) < ranges->endings.count; at = child) {
    if (child + 1 < ranges->endings.count && heap[child + 1].end_ns < heap[child].end_ns) child++;
    if (moved.end_ns <= heap[child].end_ns) break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
  ranges->chosen_open -= ending.name == ranges->chosen_name;
  if (ending.thread == UNKNOWN) return ending.name;
  struct thread *thread = &ranges->threads.items[ending.thread];
  int64_t *last = thread->names.items + --thread->names.count, *open = last;
  while (*open != ending.name) open--;
  memmove(open, open + 1, (size_t)(last - open) * sizeof *open);
  thread->path_base = UNKNOWN;
  return ending.name;
}

static int64_t extend(struct ranges *ranges, int64_t path, int64_t name) {
  int64_t key[] = {path, name}, longer = hashmap_find(&ranges->node_index, key, sizeof key);
  if (longer != UNKNOWN) return longer;
  const struct node *nodes = ranges->nodes.items;
  for (int64_t at = path; at != NO_RANGES; at = nodes[at].parent)
    if (nodes[at].name == name) return path;
  struct node node = {path, name, nodes[path].inside || name == ranges->chosen_name};
  longer = (int64_t)ranges->nodes.count;
  return ARRAY_PUSH(&ranges->nodes, node) &&
                 hashmap_add(&ranges->node_index, key, sizeof key, longer)
             ? longer
             : UNKNOWN;
}

static int64_t path_from(struct ranges *ranges, struct thread *thread, int64_t base) {
  if (base == UNKNOWN) return UNKNOWN;
  if (thread->path_base == base) return thread->path;
  thread->path = thread->path_base = base;
  for (size_t i = 0; i < MIN(thread->names.count, MAX_DEPTH + 1) && thread->path != UNKNOWN; i++)
    thread->path = extend(ranges, thread->path, thread->names.items[i]);
  return thread->path;
}

// PyTorch launches a backward pass from a thread of its own, while the user's thread waits in its
// range. A first thread that launches at the same moment as another is just one of the workers.
int64_t ranges_path(struct ranges *ranges, const struct call_record *call) {
  if (!ranges->threads.count) return NO_RANGES;
  const struct thread *latest = &ranges->threads.items[ranges->latest_thread];
  if (latest->process != call->process || latest->id != call->thread) {
    if (known_thread(ranges, call->process, UNKNOWN) == UNKNOWN) return NO_RANGES;
    int64_t at = find_thread(ranges, call->process, call->thread);
    if (at == UNKNOWN) return UNKNOWN;
    ranges->latest_thread = at;
  }
  struct thread *thread = &ranges->threads.items[ranges->latest_thread],
                *first = &ranges->threads.items[thread->first];
  if (call->role == CALL_LAUNCH) {
    first->independent |=
        call->start_ns < (thread == first ? first->helped_until_ns : first->launching_until_ns);
    *(thread == first ? &first->launching_until_ns : &first->helped_until_ns) = call->end_ns;
  }
  return path_from(ranges, thread,
                   thread == first || first->independent ? NO_RANGES
                                                         : path_from(ranges, first, NO_RANGES));
}

const char *ranges_innermost(const struct ranges *ranges, int64_t path) {
  return path == NO_RANGES ? NULL : ranges_name(ranges, ranges->nodes.items[path].name);
}

bool ranges_inside(const struct ranges *ranges, int64_t path) {
  return ranges->nodes.items[path].inside;
}

bool ranges_chosen_open(const struct ranges *ranges) {
  return !ranges->chosen || ranges->chosen_open;
}

void ranges_time_open(struct ranges *ranges, int64_t name, int64_t own_ns, int64_t gpu_idle_ns) {
  struct name *entry = &ranges->names.items[name];
  entry->total.count += ranges_chosen_open(ranges);
  if (entry->timed++) return;
  entry->total.open_ns -= (double)own_ns;
  entry->total.idle_ns -= (double)gpu_idle_ns;
}

void ranges_time_close(struct ranges *ranges, int64_t name, int64_t own_ns, int64_t gpu_idle_ns) {
  struct name *entry = &ranges->names.items[name];
  if (--entry->timed) return;
  entry->total.open_ns += (double)own_ns;
  entry->total.idle_ns += (double)gpu_idle_ns;
}

void ranges_add_work(struct ranges *ranges, int64_t path, bool is_kernel, int64_t duration_ns) {
  struct range_total *work = &ranges->nodes.items[path].work;
  work->launches += is_kernel;
  *(is_kernel ? &work->kernel_ns : &work->copy_ns) += (double)duration_ns;
}

static void add_work(struct range_total *sum, const struct range_total *work) {
  sum->launches += work->launches;
  sum->kernel_ns += work->kernel_ns;
  sum->copy_ns += work->copy_ns;
}

static int compare_totals(const void *left, const void *right) {
  const struct range_total *a = left, *b = right;
  return COMPARE(b->kernel_ns + b->copy_ns + b->idle_ns, a->kernel_ns + a->copy_ns + a->idle_ns)
             ?: strcmp(a->name, b->name);
}

bool ranges_conclude(struct ranges *ranges, struct results *results) {
  for (struct node *node = ranges->nodes.items + ranges->nodes.count;
       --node > ranges->nodes.items;) {
    add_work(&ranges->nodes.items[node->parent].work, &node->work);
    add_work(&ranges->names.items[node->name].total, &node->work);
  }
  for (size_t i = 0; i < ranges->names.count; i++) {
    const struct range_total *total = &ranges->names.items[i].total;
    if ((total->count || total->launches) && !ARRAY_PUSH(&results->ranges, *total)) return false;
  }
  array_sort(results->ranges.items, results->ranges.count, sizeof(struct range_total),
             compare_totals);
  return true;
}
