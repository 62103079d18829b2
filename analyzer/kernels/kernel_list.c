// Each kernel is judged on its own. The list's totals cover even the kernels that --kernel hides.
#include "analyzer/kernels/kernel_list.h"

#include "analyzer/kernels/access.h"
#include "analyzer/kernels/budget.h"
#include "analyzer/kernels/modelled.h"
#include "analyzer/kernels/occupancy.h"
#include "analyzer/kernels/utilization.h"
#include "analyzer/symbols/short_name.h"

#include <stdio.h>
#include <stdlib.h>

static struct kernel judge(const struct catalog *catalog, int64_t id,
                           const struct launch_stats *stats, const struct config_rates *rates,
                           struct verdict modelled) {
  const struct catalog_config *entry = &catalog->configs.items[id];
  const struct gpu *gpu = &catalog->gpus.items[entry->config->device];
  struct kernel kernel = {id,
                          entry->config,
                          entry->function,
                          entry->replay,
                          stats,
                          stats->cluster_count,
                          .occupancy = occupancy_of(gpu->device, entry->config)};
  for (size_t i = 0; i < stats->cluster_count; i++) {
    kernel.clusters[i] = (struct cluster){&stats->clusters[i], rates->clusters[i]};
    if (rates->clusters[i].seen_ns == 0) kernel.clusters[i].rates.uncertainty = NAN;
  }
  budget_judge(&kernel, gpu->device, modelled);
  access_describe(&kernel);
  utilization_describe(&kernel, gpu);
  return kernel;
}

// A kernel's first launch is replayed only on request, so one that ran once gets the command for
// it.
static bool offer_replay(const struct run *run, struct kernel *kernel) {
  if (is_imported(run) || kernel->stats->whole_run.launches != 1 || kernel->replay ||
      kernel->function->communicates)
    return true;
  char *pattern = names_pattern(kernel->function), *command;
  bool made = pattern && asprintf(&command, "gpucollect --deep --deep-first --kernel '%s' PROGRAM",
                                  pattern) >= 0;
  free(pattern);
  if (made) kernel->replay_command = command;
  return made;
}

static void add_up(struct kernel_list *list) {
  int64_t all_ns = 0, sampled_ns = 0, exact_ns = 0, modelled_ns = 0, stalls_ns = 0;
  for (const struct kernel *kernel = list->items; kernel < list->items + list->all_count;
       kernel++) {
    int64_t total_ns = kernel->stats->whole_run.total_ns;
    all_ns += total_ns;
    list->budget_ns[kernel->verdict.budget] += total_ns;
    list->budget_share_ns[kernel->verdict.budget] += kernel->stats->share_ns;
    if (kernel->verdict.budget == BUDGET_UNDERFILLED)
      list->traced_underfilled_ns += kernel->stats->traced.total_ns;
    if (kernel->verdict.basis >= BASIS_SAMPLED && kernel->verdict.budget) sampled_ns += total_ns;
    if (kernel->verdict.basis == BASIS_MODELLED) modelled_ns += total_ns;
    if (kernel->verdict.basis == BASIS_EXACT) exact_ns += total_ns;
    if (kernel->stalls->shares.count) stalls_ns += total_ns;
  }
  // Communication kernels are known by name, so they need no samples.
  int64_t judged_ns = all_ns - list->budget_ns[BUDGET_COMMUNICATION];
  list->sampled_share = judged_ns ? (double)sampled_ns / (double)judged_ns : NAN;
  list->exact_share = judged_ns ? (double)exact_ns / (double)judged_ns : NAN;
  list->modelled_share = judged_ns ? (double)modelled_ns / (double)judged_ns : NAN;
  list->stalls_share = all_ns ? (double)stalls_ns / (double)all_ns : NAN;
}

// The order is settled on these small entries, since a kernel is large to move.
struct entry {
  bool hidden;
  int64_t total_ns, config_id;
};

static int compare_entries(const void *left, const void *right) {
  const struct entry *a = left, *b = right;
  return COMPARE(a->hidden, b->hidden) ?: COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->config_id, b->config_id);
}

bool kernel_list_build(const struct timeline *timeline, const struct launch_stats *stats,
                       const struct config_rates *rates, const struct operator_results *operators,
                       const regex_t *only, struct kernel_list *list, struct error *error) {
  const struct catalog *catalog = timeline->catalog;
  size_t configs = catalog->configs.count, count = 0;
  *list = (struct kernel_list){calloc(configs + 1, sizeof *list->items), .filtered = only,
                               .index_of_config = calloc(configs + 1, sizeof(int64_t))};
  struct entry *order = calloc(configs + 1, sizeof *order);
  struct verdict *modelled = modelled_verdicts(catalog, operators);
  bool built = list->items && list->index_of_config && order && modelled;
  for (size_t id = 0; built && id < configs; id++) {
    const char *name = catalog->configs.items[id].function->name;
    list->index_of_config[id] = UNKNOWN;
    if (!timeline->range || stats[id].traced.launches)
      order[count++] = (struct entry){only && regexec(only, name, 0, nullptr, 0),
                                      recorded_ns(&stats[id].whole_run), (int64_t)id};
  }
  array_sort(order, count, sizeof *order, compare_entries);
  for (size_t i = 0; built && i < count; i++) {
    int64_t id = order[i].config_id;
    list->items[list->all_count++] = judge(catalog, id, &stats[id], &rates[id], modelled[id]);
    if (!order[i].hidden) list->index_of_config[id] = (int64_t)list->count++;
    built = offer_replay(tables_row(catalog->tables, TABLE_RUN, 0), &list->items[i]);
  }
  free(order);
  free(modelled);
  if (!built) return FAIL_MEMORY(error);
  add_up(list);
  return !only || list->count || FAIL(error, "no kernel's name matches --kernel");
}

void kernel_list_free(struct kernel_list *list) {
  for (size_t i = 0; i < list->all_count; i++) free(list->items[i].replay_command);
  free(list->items);
  free(list->index_of_config);
}
