// A part that was not measured is null as a whole.
#include "reports/json/kernel.h"

#include "reports/labels.h"

static void set_triple(json_object *object, const char *key, int64_t x, int64_t y, int64_t z) {
  if (!has(object, key, x && y && z)) return;
  json_object *array = array_in(object, key);
  append(array, integer(x));
  append(array, integer(y));
  append(array, integer(z));
}

static void set_verdict(json_object *object, const struct verdict *verdict,
                        const struct stall_mix *stalls) {
  const char *resource = NULL;
  if (verdict->resource && verdict->resource->budget == verdict->budget)
    resource = verdict->resource->name;
  else if (verdict->budget == BUDGET_LATENCY && stalls->leading)
    resource = stalls->leading->reason;
  set(object, "budget", string(budget_terms[verdict->budget].name));
  set(object, "resource", string(resource));
  set(object, "basis", string(basis_names[verdict->basis]));
  set(object, "share_of_peak", number(verdict->share_of_peak));
  set(object, "near_tie", string(verdict->rival ? budget_terms[verdict->rival].name : NULL));
  set(object, "grouped", boolean(verdict->grouped));
  set(object, "unknown_because", string(verdict->doubt));
}

static void set_occupancy(json_object *object, const struct occupancy *occupancy) {
  set(object, "theoretical", number(occupancy->theoretical));
  set(object, "achieved", number(occupancy->achieved));
  set(object, "limiter",
      string(occupancy->limiters ? limiter_terms[__builtin_ctz(occupancy->limiters)].name : NULL));
  json_object *limiters = array_in(object, "limiters");
  for (enum limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
    if (occupancy->limiters >> limiter & 1) append(limiters, string(limiter_terms[limiter].name));
  set(object, "blocks_per_sm", integer(occupancy->blocks_per_sm));
  set(object, "grid_limit", number(occupancy->grid_limit));
}

static void set_launch(json_object *object, const struct kernel *kernel) {
  const struct config *config = kernel->config;
  set(object, "name", string(kernel->function->name));
  set(object, "short_name", string(kernel->function->short_name));
  set(object, "library", string(kernel->function->library));
  set(object, "launched_by", string(kernel->launched_by));
  set(object, "device", integer(config->device));
  set_triple(object, "grid", config->grid_x, config->grid_y, config->grid_z);
  set_triple(object, "block", config->block_x, config->block_y, config->block_z);
  set(object, "registers", integer(config->registers));
  set(object, "shared_bytes", integer(config_shared_bytes(config)));
  set(object, "launches", integer(config->launches));
  set(object, "total_ns", integer(config->total_ns));
  set(object, "median_ns", integer(kernel->median_ns));
  set(object, "paging_ns", integer(kernel->paging_ns ?: UNKNOWN));
}

static void set_throughput(json_object *object, const struct throughput *shares) {
  set(object, "dram", number(shares->dram));
  set(object, "l2", number(shares->l2));
  set(object, "l1", number(shares->l1));
  set(object, "sm", number(shares->sm));
}

static void set_roofline(json_object *object, const struct roofline *roofline) {
  set(object, "basis", string(basis_names[roofline->basis]));
  set(object, "pipe", string(precision_terms[roofline->precision].name));
  set(object, "roof", string(roofline->under_dram_roof ? "dram" : "pipe"));
  set(object, "share_of_roof", number(roofline->share_of_roof));
  set(object, "flops_per_byte", number(roofline->flops_per_byte));
  set(object, "ridge_flops_per_byte", number(roofline->ridge_flops_per_byte));
  set(object, "gflops", number(roofline->gflops));
  set(object, "peak_gflops", number(roofline->peak_gflops));
  set(object, "clock_ghz", number(roofline->clock_ghz));
}

static void set_replay(json_object *object, const struct replay_result *replay) {
  set(object, "duration_ns", whole_number(replay->duration_ns));
  json_object *flops = object_in(object, "flops");
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    set(flops, precision_terms[precision].name, whole_number(replay->operations[precision]));
  set(object, "sectors_per_request", number(replay->sectors_per_request));
  set(object, "bank_conflicts", whole_number(replay->bank_conflicts));
  set(object, "bank_conflict_share", number(replay->conflict_share));
  set(object, "local_bytes", whole_number(replay->local_bytes));
  set(object, "l1_hit_rate", number(replay->l1_hit_rate));
  set(object, "l2_hit_rate", number(replay->l2_hit_rate));
}

static void add_stalls(json_object *array, const struct stall_mix *mix) {
  for (size_t i = 0; i < mix->shares.count; i++) {
    json_object *stall = object_in(array, NULL);
    set(stall, "reason", string(mix->shares.items[i].reason));
    set(stall, "share", number(mix->shares.items[i].share));
  }
}

static void add_lines(json_object *array, const struct function *function) {
  for (size_t i = 0; i < function->lines.count; i++) {
    const struct hot_line *line = &function->lines.items[i];
    json_object *entry = object_in(array, NULL);
    set(entry, "file", string(line->file));
    set(entry, "line", integer(line->line));
    set(entry, "share", number(line->share));
    set(entry, "reason", string(line->leading.reason));
  }
}

static void add_bands(json_object *array, const struct kernel *kernel) {
  for (const struct band *band = kernel->bands; band < kernel->bands + kernel->band_count; band++) {
    json_object *entry = object_in(array, NULL);
    set(entry, "shortest_ns", integer(band->shortest_ns));
    set(entry, "median_ns", integer(band->median_ns));
    set(entry, "longest_ns", integer(band->longest_ns));
    set(entry, "time_share", number(band->time_share));
    set_verdict(entry, &band->verdict, kernel->stalls);
    set(entry, "coverage", number(band->coverage));
    set(entry, "uncertainty", number(band->uncertainty));
    set_throughput(object_in(entry, "throughput"), &band->throughput);
  }
}

void json_kernel_set(json_object *object, const struct kernel *kernel) {
  const struct function *function = kernel->function;
  set_launch(object, kernel);
  set_verdict(object, &kernel->verdict, kernel->stalls);
  set(object, "coverage", number(kernel->coverage));
  set(object, "uncertainty", number(kernel->uncertainty));
  set(object, "overlapped", number(kernel->overlapped));
  set(object, "serial_fraction", number(kernel->serial_fraction));
  set(object, "sm_active", number(kernel->sm_active));
  set_occupancy(object_in(object, "occupancy"), &kernel->occupancy);
  set_throughput(object_in(object, "throughput"), &kernel->throughput);
  set(object, "dram_bytes_per_launch", whole_number(kernel->dram_bytes_per_launch));
  set(object, "dram_gb_per_s", number(kernel->dram_gb_per_s));
  if (has(object, "roofline", kernel->roofline.known))
    set_roofline(object_in(object, "roofline"), &kernel->roofline);
  if (has(object, "replay", kernel->replay))
    set_replay(object_in(object, "replay"), kernel->replay);
  set(object, "replay_command", string(kernel->replay_command));
  if (has(object, "stalls", kernel->stalls->shares.count))
    add_stalls(array_in(object, "stalls"), kernel->stalls);
  if (has(object, "stalls_basis", kernel->stalls->shares.count))
    set(object, "stalls_basis",
        string(basis_names[kernel->stalls == &function->stalls ? BASIS_SAMPLED : BASIS_EXACT]));
  if (has(object, "lines", function->has_line_information))
    add_lines(array_in(object, "lines"), function);
  add_bands(array_in(object, "bands"), kernel);
}
