// Keys are found through a hash map, so the work grows with the number of kernels.
#include "analyzer/kernels/groups.h"

#include "schema/base/hashmap.h"

#include <stdlib.h>

// A function with more configurations than the first of these gets a row for each budget. With more
// than the second on each GPU, its shapes vary from step to step, and it gets a single row.
enum { MAX_SEPARATE_CONFIGS = 4, MAX_CONFIGS_BY_BUDGET = 16 };

static void add_kernel(struct kernel_group *group, const struct kernel *kernel) {
  launch_totals_add(&group->whole_run, &kernel->stats->whole_run);
  launch_totals_add(&group->primary, &kernel->stats->primary);
  group->share_ns += kernel->stats->share_ns;
  group->budget_share_ns[kernel->verdict.budget] += kernel->stats->share_ns;
  group->configs++;
  group->devices |= UINT64_C(1) << kernel->config->device;
}

static bool is_heavier(const struct kernel_group *group, const struct kernel *a,
                       const struct kernel *b) {
  const int64_t *budget_ns = group->budget_share_ns;
  return (COMPARE(budget_ns[a->verdict.budget], budget_ns[b->verdict.budget])
              ?: COMPARE(a->stats->share_ns, b->stats->share_ns)) > 0;
}

static int compare_groups(const void *left, const void *right) {
  const struct kernel_group *a = left, *b = right;
  return COMPARE(b->share_ns, a->share_ns) ?: COMPARE(b->primary.launches > 0, a->primary.launches > 0) ?: COMPARE(b->whole_run.total_ns, a->whole_run.total_ns) ?: COMPARE(a->heaviest, b->heaviest);
}

static bool sort_groups(const struct kernel_list *list, struct kernel_groups *groups) {
  struct kernel_group *all = groups->groups.items;
  int64_t *group_of = groups->group_of_kernel,
          *sorted = calloc(groups->groups.count + 1, sizeof *sorted);
  if (!sorted) return false;
  for (size_t i = 0; all && i < list->count; i++)
    if (group_of[i] != UNKNOWN &&
        is_heavier(&all[group_of[i]], &list->items[i], all[group_of[i]].heaviest))
      all[group_of[i]].heaviest = &list->items[i];
  array_sort(all, groups->groups.count, sizeof *all, compare_groups);
  for (size_t i = 0; all && i < groups->groups.count; i++)
    sorted[group_of[all[i].heaviest - list->items]] = (int64_t)i;
  for (size_t i = 0; i < list->count; i++)
    if (group_of[i] != UNKNOWN) group_of[i] = sorted[group_of[i]];
  free(sorted);
  return true;
}

bool groups_build(const struct kernel_list *list, group_key_of *key_of, const void *context,
                  struct kernel_groups *groups) {
  *groups = (struct kernel_groups){.group_of_kernel = calloc(list->count + 1, sizeof(int64_t))};
  struct hashmap index_of_key = {};
  bool built = groups->group_of_kernel;
  for (size_t i = 0; built && i < list->count; i++) {
    const struct kernel *kernel = &list->items[i];
    struct group_key key = key_of(kernel, context);
    groups->group_of_kernel[i] = UNKNOWN;
    if (key.major == UNKNOWN) continue;
    int64_t at = hashmap_find(&index_of_key, &key, sizeof key);
    if (at == UNKNOWN || !groups->groups.items)
      built = hashmap_add(&index_of_key, &key, sizeof key, at = (int64_t)groups->groups.count) &&
              ARRAY_PUSH(&groups->groups, (struct kernel_group){kernel});
    if (!built) break;
    add_kernel(&groups->groups.items[at], kernel);
    groups->group_of_kernel[i] = at;
  }
  hashmap_clear(&index_of_key);
  return built && sort_groups(list, groups);
}

struct folding {
  const struct kernel_list *list;
  bool has_phases;
  struct kernel_groups symbols;
};

static struct group_key symbol_key(const struct kernel *kernel, const void *context) {
  const struct folding *folding = context;
  return (struct group_key){kernel->function->symbol,
                            folding->has_phases && !kernel->stats->primary.launches};
}

static struct group_key row_key(const struct kernel *kernel, const void *context) {
  const struct folding *folding = context;
  int64_t index = kernel - folding->list->items, at = folding->symbols.group_of_kernel[index];
  const struct kernel_group *symbol = &folding->symbols.groups.items[at];
  int64_t devices = __builtin_popcountll(symbol->devices);
  if (symbol_key(kernel, context).minor || symbol->configs > MAX_CONFIGS_BY_BUDGET * devices)
    return (struct group_key){at};
  return (struct group_key){
      at, symbol->configs > MAX_SEPARATE_CONFIGS || devices > 1 ? kernel->verdict.budget : index};
}

bool groups_build_rows(const struct kernel_list *list, bool has_phases,
                       struct kernel_groups *rows) {
  struct folding folding = {list, has_phases};
  *rows = (struct kernel_groups){};
  bool built = groups_build(list, symbol_key, &folding, &folding.symbols) &&
               (!folding.symbols.groups.items || groups_build(list, row_key, &folding, rows));
  groups_free(&folding.symbols);
  return built;
}

void groups_free(struct kernel_groups *groups) {
  free(groups->groups.items);
  free(groups->group_of_kernel);
}
