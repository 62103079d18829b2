// Joins configurations, stall counts and source lines to their functions.
#include "analyzer/model/catalog.h"

#include "analyzer/counters/replay_metrics.h"
#include "analyzer/kernels/hot_lines.h"
#include "analyzer/kernels/occupancy.h"
#include "analyzer/kernels/stalls.h"
#include "analyzer/symbols/disambiguate.h"
#include "analyzer/symbols/short_name.h"
#include "schema/base/hashmap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool list_devices(struct results *results) {
  for (size_t id = 0; id < results->tables->of[TABLE_DEVICES].count; id++) {
    const struct device *device = tables_row(results->tables, TABLE_DEVICES, (int64_t)id);
    double peak = peak_dram_gb_per_s(device->memory_clock_khz, device->memory_bus_bits);
    if (!ARRAY_PUSH(&results->devices, (struct device_result){device, .peak_dram_gb_per_s = peak}))
      return false;
  }
  return true;
}

static struct function *find_function(const struct results *results, const struct hashmap *index,
                                      int64_t device, int64_t name) {
  int64_t at = hashmap_find(index, (int64_t[]){device, name}, sizeof(int64_t[2]));
  return at == UNKNOWN ? NULL : &results->functions.items[at];
}

static bool list_kernels(struct results *results, struct hashmap *index) {
  const struct tables *tables = results->tables;
  size_t count = tables->of[TABLE_CONFIGS].count;
  // Kernels point at their functions, which therefore must not move.
  struct function *functions = results->functions.items = calloc(count + 1, sizeof *functions);
  results->configs = calloc((results->range ? 2 : 1) * count + 1, sizeof *results->configs);
  results->function_ids = calloc(count + 1, sizeof *results->function_ids);
  if (!functions || !results->configs || !results->function_ids ||
      !ARRAY_RESERVE(&results->kernels, count))
    return false;
  for (size_t id = 0; id < count; id++) {
    const struct config *config = memcpy(
        &results->configs[id], tables_row(tables, TABLE_CONFIGS, (int64_t)id), sizeof *config);
    struct function *function = find_function(results, index, config->device, config->name);
    if (!function) {
      int64_t at = (int64_t)results->functions.count++;
      function = &functions[at];
      *function = (struct function){config->device, config->name};
      if (!names_describe(function, tables_string(tables, config->name)) ||
          !hashmap_add(index, (int64_t[]){config->device, config->name}, sizeof(int64_t[2]), at))
        return false;
    }
    function->config_count++;
    results->function_ids[id] = function - functions;
    results->kernels.items[results->kernels.count++] = (struct kernel){
        config, function,
        .occupancy = occupancy_of(results->devices.items[config->device].device, config)};
  }
  return distinct_names(results->functions.items, results->functions.count);
}

static bool list_stalls(struct results *results, const struct hashmap *index) {
  const struct tables *tables = results->tables;
  for (size_t id = 0; id < tables->of[TABLE_STALLS].count; id++) {
    const struct stall *stall = tables_row(tables, TABLE_STALLS, (int64_t)id);
    struct function *function = find_function(results, index, stall->device, stall->function);
    if (function &&
        !stalls_add(&function->stalls, tables_string(tables, stall->reason), stall->samples))
      return false;
  }
  for (size_t i = 0; i < results->functions.count; i++)
    stalls_conclude(&results->functions.items[i].stalls);
  return true;
}

static int compare_lines(const void *left, const void *right) {
  const struct line *a = left, *b = right;
  return COMPARE(a->device, b->device) ?: COMPARE(a->function, b->function) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static bool list_lines(struct results *results, const struct hashmap *index) {
  const struct rows *table = &results->tables->of[TABLE_LINES];
  if (!table->count) return true;
  struct line *rows = malloc(table->count * sizeof *rows);
  if (!rows) return false;
  array_sort(memcpy(rows, table->items, table->count * sizeof *rows), table->count, sizeof *rows,
             compare_lines);
  bool listed = true;
  for (size_t first = 0, end = 0; listed && first < table->count; first = end) {
    while (end < table->count && rows[end].device == rows[first].device &&
           rows[end].function == rows[first].function)
      end++;
    struct function *function =
        find_function(results, index, rows[first].device, rows[first].function);
    listed = !function || lines_find(function, results->tables, rows + first, end - first);
  }
  free(rows);
  return listed;
}

bool catalog_build(struct results *results) {
  struct hashmap functions = {0};
  bool built = list_devices(results) && list_kernels(results, &functions) &&
               list_stalls(results, &functions) && list_lines(results, &functions) &&
               replays_attach(results);
  hashmap_clear(&functions);
  return built;
}
