// The list is by falling time, so the first kernel of each group is its heaviest.
#include "analyzer/kernels/groups.h"

#include "schema/base/hashmap.h"

#include <stdlib.h>

// A function with more configurations than this has them folded together in the table.
enum { MAX_SEPARATE_CONFIGS = 4 };

static void add_kernel(struct kernel_group *group, const struct kernel *kernel) {
  if (kernel->stats->primary.total_ns > group->heaviest_primary->stats->primary.total_ns)
    group->heaviest_primary = kernel;
  launch_totals_add(&group->traced, &kernel->stats->traced);
  launch_totals_add(&group->whole_run, &kernel->stats->whole_run);
  launch_totals_add(&group->primary, &kernel->stats->primary);
  group->configs++;
  group->devices |= UINT64_C(1) << kernel->config->device;
}

static int compare_groups(const void *left, const void *right) {
  const struct kernel_group *a = left, *b = right;
  return COMPARE(b->whole_run.total_ns, a->whole_run.total_ns) ?: COMPARE(a->heaviest, b->heaviest);
}

// On entry, `group_of_kernel` holds the index of the heaviest kernel in each kernel's group.
static void sort_groups(const struct kernel_list *list, struct kernel_groups *groups) {
  struct kernel_group *all = groups->groups.items;
  int64_t *group_of = groups->group_of_kernel;
  array_sort(all, groups->groups.count, sizeof *all, compare_groups);
  for (size_t i = 0; i < groups->groups.count; i++)
    group_of[all[i].heaviest - list->items] = (int64_t)i;
  for (size_t i = 0; i < list->count; i++) {
    int64_t at = group_of[i];
    bool is_heaviest =
        at >= 0 && (size_t)at < groups->groups.count && all[at].heaviest == &list->items[i];
    if (at != UNKNOWN && !is_heaviest) group_of[i] = group_of[at];
  }
}

bool groups_build(const struct kernel_list *list, group_key_of *key_of, const void *context,
                  struct kernel_groups *groups) {
  *groups = (struct kernel_groups){.group_of_kernel = calloc(list->count + 1, sizeof(int64_t))};
  struct hashmap index_of_key = {0};
  bool built = groups->group_of_kernel;
  for (size_t i = 0; built && i < list->count; i++) {
    const struct kernel *kernel = &list->items[i];
    struct group_key key = key_of(kernel, context);
    groups->group_of_kernel[i] = UNKNOWN;
    if (key.major == UNKNOWN) continue;
    int64_t at = hashmap_find(&index_of_key, &key, sizeof key);
    if (at == UNKNOWN)
      built = hashmap_add(&index_of_key, &key, sizeof key, at = (int64_t)groups->groups.count) &&
              ARRAY_PUSH(&groups->groups, (struct kernel_group){kernel, kernel});
    if (!built) break;
    add_kernel(&groups->groups.items[at], kernel);
    groups->group_of_kernel[i] = groups->groups.items[at].heaviest - list->items;
  }
  hashmap_clear(&index_of_key);
  if (built) sort_groups(list, groups);
  return built;
}

static struct group_key symbol_key(const struct kernel *kernel, const void *unused) {
  (void)unused;
  return (struct group_key){kernel->function->symbol};
}

struct folding {
  const struct kernel_list *list;
  struct kernel_groups symbols;
};

static struct group_key row_key(const struct kernel *kernel, const void *context) {
  const struct folding *folding = context;
  int64_t index = kernel - folding->list->items;
  const struct kernel_group *symbol =
      &folding->symbols.groups.items[folding->symbols.group_of_kernel[index]];
  bool folded = symbol->configs > MAX_SEPARATE_CONFIGS || __builtin_popcountll(symbol->devices) > 1;
  return (struct group_key){kernel->function->symbol,
                            folded ? kernel->verdict.budget : BUDGET_COUNT + index};
}

bool groups_build_rows(const struct kernel_list *list, struct kernel_groups *rows) {
  struct folding folding = {list};
  bool built = groups_build(list, symbol_key, NULL, &folding.symbols) &&
               groups_build(list, row_key, &folding, rows);
  groups_free(&folding.symbols);
  return built;
}

void groups_free(struct kernel_groups *groups) {
  free(groups->groups.items);
  free(groups->group_of_kernel);
}
