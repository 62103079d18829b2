// Builds the catalog by joining configurations, PC sampling's stall counts and source lines to
// their functions. A function is identified by its device and its name.
#include "analyzer/kernels/catalog.h"

#include "analyzer/chips/peaks.h"
#include "analyzer/counters/replay_metrics.h"
#include "analyzer/kernels/hot_lines.h"
#include "analyzer/kernels/stalls.h"
#include "analyzer/symbols/disambiguate.h"
#include "analyzer/symbols/short_name.h"
#include "schema/base/hashmap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool list_devices(struct catalog *catalog) {
  for (size_t id = 0; id < catalog->tables->of[TABLE_DEVICES].count; id++) {
    const struct device *device = tables_row(catalog->tables, TABLE_DEVICES, (int64_t)id);
    if (!ARRAY_PUSH(&catalog->gpus, peaks_of(device))) return false;
  }
  return true;
}

static struct function *find_function(const struct catalog *catalog, const struct hashmap *index,
                                      int64_t device, int64_t name) {
  int64_t at = hashmap_find(index, (int64_t[]){device, name}, sizeof(int64_t[2]));
  return at == UNKNOWN ? nullptr : &catalog->functions.items[at];
}

static bool list_configs(struct catalog *catalog, struct hashmap *index) {
  const struct tables *tables = catalog->tables;
  size_t count = tables->of[TABLE_CONFIGS].count;
  // Configurations point at their functions, so the array is allocated in full and never moves.
  struct function *functions = catalog->functions.items = calloc(count + 1, sizeof *functions);
  if (!functions || !ARRAY_RESERVE(&catalog->configs, count)) return false;
  for (size_t id = 0; id < count; id++) {
    const struct config *config = tables_row(tables, TABLE_CONFIGS, (int64_t)id);
    struct function *function = find_function(catalog, index, config->device, config->name);
    if (!function) {
      int64_t at = (int64_t)catalog->functions.count++;
      function = &functions[at];
      *function = (struct function){config->device, config->name};
      if (!names_describe(function, tables_string(tables, config->name)) ||
          !hashmap_add(index, (int64_t[]){config->device, config->name}, sizeof(int64_t[2]), at))
        return false;
    }
    function->config_count++;
    catalog->configs.items[catalog->configs.count++] = (struct catalog_config){config, function};
  }
  return distinct_names(catalog->functions.items, catalog->functions.count);
}

static bool list_stalls(struct catalog *catalog, const struct hashmap *index) {
  const struct tables *tables = catalog->tables;
  for (size_t id = 0; id < tables->of[TABLE_STALLS].count; id++) {
    const struct stall *stall = tables_row(tables, TABLE_STALLS, (int64_t)id);
    struct function *function = find_function(catalog, index, stall->device, stall->function);
    if (function &&
        !stalls_add(&function->stalls, tables_string(tables, stall->reason), stall->samples))
      return false;
  }
  for (size_t i = 0; i < catalog->functions.count; i++)
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the array holds `count` functions.
    stalls_conclude(&catalog->functions.items[i].stalls);
  return true;
}

static int compare_lines(const void *left, const void *right) {
  const struct line *a = left, *b = right;
  return COMPARE(a->device, b->device) ?: COMPARE(a->function, b->function) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

// Sorts a copy of the table, because lines_find needs the rows of each function and line together.
static bool list_lines(struct catalog *catalog, const struct hashmap *index) {
  const struct rows *table = &catalog->tables->of[TABLE_LINES];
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
        find_function(catalog, index, rows[first].device, rows[first].function);
    listed = !function || lines_find(function, catalog->tables, rows + first, end - first);
  }
  free(rows);
  return listed;
}

bool catalog_build(const struct tables *tables, struct catalog *catalog) {
  *catalog = (struct catalog){tables};
  struct hashmap functions = {};
  bool built = list_devices(catalog) && list_configs(catalog, &functions) &&
               list_stalls(catalog, &functions) && list_lines(catalog, &functions) &&
               replays_read(tables, catalog->configs.items);
  for (size_t id = 0; id < catalog->configs.count; id++)
    catalog->replay_count += catalog->configs.items[id].replay != nullptr;
  hashmap_clear(&functions);
  return built;
}

void catalog_free(struct catalog *catalog) {
  for (size_t i = 0; i < catalog->functions.count; i++) {
    struct function *function = &catalog->functions.items[i];
    free(function->name);
    free(function->short_name);
    free(function->stem);
    free(function->stalls.shares.items);
    free(function->lines.items);
  }
  for (size_t id = 0; id < catalog->configs.count; id++) {
    struct replay_result *replay = catalog->configs.items[id].replay;
    if (replay) free(replay->stalls.shares.items);
    free(replay);
  }
  free(catalog->gpus.items);
  free(catalog->functions.items);
  free(catalog->configs.items);
}
