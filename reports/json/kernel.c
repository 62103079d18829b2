// Writes one kernel of the JSON report. A section that was not measured is a single null, rather
// than an object full of nulls.
#include "reports/json/kernel.h"

#include "reports/labels.h"

// A grid or block that was not recorded has a dimension of 0.
static void write_dimensions(struct json_writer *json, const char *key, int64_t x, int64_t y,
                             int64_t z) {
  if (!json_null_unless(json, key, x && y && z)) return;
  json_begin_array(json, key);
  json_put(json, nullptr, value_integer(x));
  json_put(json, nullptr, value_integer(y));
  json_put(json, nullptr, value_integer(z));
  json_end_array(json);
}

static void write_verdict(struct json_writer *json, const struct verdict *verdict,
                          const struct stall_mix *stalls) {
  json_put(json, "budget", value_text(budget_labels[verdict->budget].name));
  json_put(json, "resource", value_text(labels_limiting_resource(verdict, stalls)));
  json_put(json, "basis", value_text(basis_names[verdict->basis]));
  json_put(json, "share_of_peak", value_real(verdict->share_of_peak));
  json_put(json, "near_tie", value_text(labels_near_tie(verdict)));
  json_put(json, "grouped", value_boolean(verdict->grouped));
  json_put(json, "unknown_because", value_text(verdict->unknown_reason));
}

static void write_occupancy(struct json_writer *json, const struct occupancy *occupancy) {
  json_begin_object(json, "occupancy");
  json_put(json, "theoretical", value_real(occupancy->theoretical));
  json_put(json, "achieved", value_real(occupancy->achieved));
  json_put(json, "limiter", value_text(labels_first_limiter(occupancy)));
  json_begin_array(json, "limiters");
  for (enum limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
    if (occupancy->limiters >> limiter & 1)
      json_put(json, nullptr, value_text(limiter_labels[limiter].name));
  json_end_array(json);
  json_put(json, "blocks_per_sm", value_integer(occupancy->blocks_per_sm));
  json_put(json, "grid_limit", value_real(occupancy->grid_limit));
  json_end_object(json);
}

static void write_launch(struct json_writer *json, const struct kernel *kernel) {
  const struct config *config = kernel->config;
  json_put(json, "name", value_text(kernel->function->name));
  json_put(json, "short_name", value_text(kernel->function->short_name));
  json_put(json, "library", value_text(kernel->function->library));
  json_put(json, "launched_by", value_text(kernel->stats->launched_by));
  json_put(json, "device", value_integer(config->device));
  write_dimensions(json, "grid", config->grid_x, config->grid_y, config->grid_z);
  write_dimensions(json, "block", config->block_x, config->block_y, config->block_z);
  json_put(json, "registers", value_integer(config->registers));
  json_put(json, "shared_bytes", value_integer(config_shared_bytes(config)));
  json_put(json, "launches", value_integer(kernel->stats->whole_run.launches));
  json_put(json, "total_ns", value_integer(recorded_ns(&kernel->stats->whole_run)));
  json_put(json, "waiting_ns", value_integer(kernel->stats->whole_run.waiting_ns));
  json_put(json, "phases_ns", value_integer(kernel->stats->share_ns));
  json_put(json, "median_ns", value_integer(kernel->stats->median_ns));
  json_put(json, "paging_ns", value_integer(kernel->stats->paging_ns ?: UNKNOWN));
}

static void write_throughput(struct json_writer *json, const struct throughput *shares) {
  json_begin_object(json, "throughput");
  json_put(json, "dram", value_real(shares->dram));
  json_put(json, "l2", value_real(shares->l2));
  json_put(json, "l1", value_real(shares->l1));
  json_put(json, "sm", value_real(shares->sm));
  json_end_object(json);
}

static void write_roofline(struct json_writer *json, const struct roofline *roofline) {
  json_begin_object(json, "roofline");
  json_put(json, "basis", value_text(basis_names[roofline->basis]));
  json_put(json, "pipe", value_text(precision_labels[roofline->precision].name));
  json_put(json, "roof", value_text(roofline->under_dram_roof ? "dram" : "pipe"));
  json_put(json, "share_of_roof", value_real(roofline->share_of_roof));
  json_put(json, "flops_per_byte", value_real(roofline->flops_per_byte));
  json_put(json, "ridge_flops_per_byte", value_real(roofline->ridge_flops_per_byte));
  json_put(json, "gflops", value_real(roofline->gflops));
  json_put(json, "peak_gflops", value_real(roofline->peak_gflops));
  json_put(json, "clock_ghz", value_real(roofline->clock_ghz));
  json_end_object(json);
}

static void write_access(struct json_writer *json, const struct access *access) {
  json_begin_object(json, "access");
  json_put(json, "waste", value_text(waste_labels[access->waste].name));
  json_put(json, "basis", value_text(basis_names[access->basis]));
  json_put(json, "wavefronts_per_instruction", value_real(access->wavefronts));
  json_put(json, "sectors_per_l2_request", value_real(access->sectors_per_request));
  json_put(json, "file", value_text(access->line ? access->line->file : nullptr));
  json_put(json, "line", value_integer(access->line ? access->line->line : UNKNOWN));
  json_end_object(json);
}

static void write_replay(struct json_writer *json, const struct replay_result *replay) {
  json_begin_object(json, "replay");
  json_put(json, "duration_ns", value_rounded(replay->duration_ns));
  json_begin_object(json, "flops");
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    json_put(json, precision_labels[precision].name, value_rounded(replay->operations[precision]));
  json_end_object(json);
  json_put(json, "sectors_per_request", value_real(replay->sectors_per_request));
  json_put(json, "bank_conflicts", value_rounded(replay->bank_conflicts));
  json_put(json, "bank_conflict_share", value_real(replay->conflict_share));
  json_put(json, "local_bytes", value_rounded(replay->local_bytes));
  json_put(json, "l1_hit_rate", value_real(replay->l1_hit_rate));
  json_put(json, "l2_hit_rate", value_real(replay->l2_hit_rate));
  json_end_object(json);
}

static void write_stalls(struct json_writer *json, const struct stall_mix *mix) {
  json_begin_array(json, "stalls");
  for (size_t i = 0; i < mix->shares.count; i++) {
    json_begin_object(json, nullptr);
    json_put(json, "reason", value_text(mix->shares.items[i].reason));
    json_put(json, "share", value_real(mix->shares.items[i].share));
    json_end_object(json);
  }
  json_end_array(json);
}

static void write_lines(struct json_writer *json, const struct function *function) {
  json_begin_array(json, "lines");
  for (size_t i = 0; i < function->lines.count; i++) {
    const struct hot_line *line = &function->lines.items[i];
    json_begin_object(json, nullptr);
    json_put(json, "file", value_text(line->file));
    json_put(json, "line", value_integer(line->line));
    json_put(json, "share", value_real(line->share));
    json_put(json, "reason", value_text(line->leading.reason));
    json_end_object(json);
  }
  json_end_array(json);
}

static void write_duration_clusters(struct json_writer *json, const struct kernel *kernel) {
  json_begin_array(json, "bands");
  for (const struct cluster *cluster = kernel->clusters;
       cluster < kernel->clusters + kernel->cluster_count; cluster++) {
    json_begin_object(json, nullptr);
    json_put(json, "shortest_ns", value_integer(cluster->durations->shortest_ns));
    json_put(json, "median_ns", value_integer(cluster->durations->median_ns));
    json_put(json, "longest_ns", value_integer(cluster->durations->longest_ns));
    json_put(json, "time_share", value_real(cluster->durations->time_share));
    write_verdict(json, &cluster->verdict, kernel->stalls);
    json_put(json, "coverage", value_real(cluster->coverage));
    json_put(json, "uncertainty", value_real(cluster->uncertainty));
    json_put(json, "first_launch_only", value_boolean(cluster->rates.first_launch_only));
    write_throughput(json, &cluster->throughput);
    json_end_object(json);
  }
  json_end_array(json);
}

void json_kernel_write(struct json_writer *json, const struct kernel *kernel,
                       const struct site_list *sites) {
  const struct function *function = kernel->function;
  json_begin_one_line_object(json, nullptr);
  write_launch(json, kernel);
  json_put(json, "site", value_integer(line_index(main_line(sites, kernel->config_id))));
  write_verdict(json, &kernel->verdict, kernel->stalls);
  json_put(json, "coverage", value_real(kernel->coverage));
  json_put(json, "uncertainty", value_real(kernel->uncertainty));
  json_put(json, "overlapped", value_real(kernel->stats->overlapped));
  json_put(json, "serial_fraction", value_real(kernel->serial_fraction));
  json_put(json, "sm_active", value_real(kernel->sm_active));
  write_occupancy(json, &kernel->occupancy);
  write_throughput(json, &kernel->throughput);
  json_put(json, "dram_bytes_per_launch", value_rounded(kernel->dram_bytes_per_launch));
  json_put(json, "dram_gb_per_s", value_real(kernel->dram_gb_per_s));
  if (json_null_unless(json, "access", kernel->access.waste)) write_access(json, &kernel->access);
  if (json_null_unless(json, "roofline", kernel->roofline.known))
    write_roofline(json, &kernel->roofline);
  if (json_null_unless(json, "replay", kernel->replay)) write_replay(json, kernel->replay);
  json_put(json, "replay_command", value_text(kernel->replay_command));
  if (json_null_unless(json, "stalls", kernel->stalls->shares.count))
    write_stalls(json, kernel->stalls);
  if (json_null_unless(json, "stalls_basis", kernel->stalls->shares.count))
    json_put(
        json, "stalls_basis",
        value_text(basis_names[kernel->stalls == &function->stalls ? BASIS_SAMPLED : BASIS_EXACT]));
  if (json_null_unless(json, "lines", function->has_line_information)) write_lines(json, function);
  write_duration_clusters(json, kernel);
  json_end_object(json);
}
