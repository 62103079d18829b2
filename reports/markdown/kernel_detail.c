// Prints a kernel's detail as a list, with one bullet for each kind of measurement.
#include "reports/markdown/kernel_detail.h"

#include "analyzer/model/format.h"
#include "reports/labels.h"
#include "reports/markdown/escape.h"

#include <inttypes.h>
#include <math.h>

enum { FULL_NAME_BYTES = 700, FILE_BYTES = 80, MAX_STALLS = 5, MAX_LINES = 3 };
// Stall reasons and source lines with a smaller share are left out.
#define MIN_SHOWN_SHARE 0.02

void kernel_detail_dimensions(FILE *out, int64_t x, int64_t y, int64_t z) {
  fprintf(out, "%" PRId64, x);
  if (y != 1 || z != 1) fprintf(out, "×%" PRId64, y);
  if (z != 1) fprintf(out, "×%" PRId64, z);
}

void kernel_detail_line(FILE *out, const struct hot_line *line) {
  markdown_escape_code(out, line->file, FILE_BYTES, false);
  fprintf(out, " line %" PRId64, line->line);
}

void kernel_detail_verdict(FILE *out, const struct verdict *verdict) {
  fputs(budget_labels[verdict->budget].name, out);
  if (verdict->resource && verdict->resource->budget == verdict->budget)
    fprintf(out, ": %s", verdict->resource->words);
  if (at_roof(verdict->budget)) fprintf(out, " at %s", format_percent(verdict->share_of_peak).text);
  if (verdict->budget == BUDGET_UNDERFILLED && verdict->basis == BASIS_ESTIMATED)
    fputs(" (estimated)", out);
  if (verdict->basis == BASIS_MODELLED) fputs(" (modelled)", out);
  if (verdict->grouped) fputs(" (with the kernels beside it)", out);
  if (verdict->near_tie) fprintf(out, " (near tie with %s)", budget_labels[verdict->near_tie].name);
}

static void print_launch_config(FILE *out, const struct config *config) {
  fputs("\n- Launch: grid ", out);
  kernel_detail_dimensions(out, config->grid_x, config->grid_y, config->grid_z);
  fputs(", block ", out);
  kernel_detail_dimensions(out, config->block_x, config->block_y, config->block_z);
  if (config->cluster_blocks > 1) fprintf(out, ", clusters of %" PRId64, config->cluster_blocks);
  if (config->registers != UNKNOWN) fprintf(out, ", %" PRId64 " registers", config->registers);
  if (config_shared_bytes(config) != UNKNOWN)
    fprintf(out, ", %s of shared memory", format_bytes((double)config_shared_bytes(config)).text);
}

static void print_launch(FILE *out, const struct kernel *kernel) {
  const struct config *config = kernel->config;
  fputs("- Name: ", out);
  markdown_escape_code(out, kernel->function->name, FULL_NAME_BYTES, false);
  if (kernel->function->library) fprintf(out, ", from %s", kernel->function->library);
  if (kernel->function->task) fprintf(out, ", for %s", kernel->function->task);
  if (kernel->stats->launched_by) {
    fputs("\n- Launched most by ", out);
    markdown_escape_code(out, kernel->stats->launched_by, LABEL_BYTES, false);
  }
  if (config_blocks(config)) print_launch_config(out, config);
  fprintf(out, "\n- Time: %s in %s launch%s, median %s\n",
          format_duration((double)kernel->stats->whole_run.total_ns).text,
          format_count((double)kernel->stats->whole_run.launches).text,
          kernel->stats->whole_run.launches == 1 ? "" : "es",
          format_duration((double)kernel->stats->median_ns).text);
  if (kernel->stats->whole_run.waiting_ns)
    fprintf(
        out,
        "  - It starts early and waits another %s for the kernel before it, which is not counted\n",
        format_duration((double)kernel->stats->whole_run.waiting_ns).text);
  for (size_t i = 0; kernel->cluster_count > 1 && i < kernel->cluster_count; i++) {
    const struct cluster *cluster = &kernel->clusters[i];
    fprintf(out, "  - %s of it in launches of about %s",
            format_percent(cluster->durations->time_share).text,
            format_duration((double)cluster->durations->median_ns).text);
    if (cluster->verdict.budget || kernel->coverage > 0)
      fputs(": ", out), kernel_detail_verdict(out, &cluster->verdict);
    fputc('\n', out);
  }
}

static void print_throughput(FILE *out, const struct kernel *kernel) {
  const struct throughput *shares = &kernel->throughput;
  if (kernel->verdict.unknown_reason)
    fprintf(out, "- No verdict: %s\n", kernel->verdict.unknown_reason);
  if (isnan(kernel->uncertainty)) {
    fputs("- Throughput: not measured\n", out);
    return;
  }
  fprintf(out, "- Share of peak: DRAM %s, L2 %s, L1 %s, SM %s; ", format_percent(shares->dram).text,
          format_percent(shares->l2).text, format_percent(shares->l1).text,
          format_percent(shares->sm).text);
  if (kernel->verdict.basis == BASIS_EXACT)
    fputs("exact, from a replay\n", out);
  else if (kernel->coverage == 0)
    fputs("sampled in launches of the same function with a similar grid\n", out);
  else
    fprintf(out, "sampled over %s of its time, where unmixing may add ±%.1f points\n",
            format_percent(kernel->coverage).text, 100 * kernel->uncertainty);
  if (!isnan(kernel->dram_gb_per_s))
    fprintf(out, "- DRAM: %s a launch, %s/s\n", format_bytes(kernel->dram_bytes_per_launch).text,
            format_bytes(kernel->dram_gb_per_s * 1e9).text);
}

static void print_access(FILE *out, const struct access *access) {
  if (!is_wasteful(access)) return;
  fprintf(out, "- Memory access: %s", waste_labels[access->waste].words);
  if (access->line) {
    fputs(", at ", out);
    kernel_detail_line(out, access->line);
  }
  if (!isnan(access->wavefronts))
    fprintf(
        out,
        "; %.1f passes through L1 for each load or store, where 4-byte values side by side take 1",
        access->wavefronts);
  fputc('\n', out);
}

static void print_roofline(FILE *out, const struct roofline *roofline) {
  if (!roofline->known) return;
  const char *pipe = precision_labels[roofline->precision].words,
             *bound = roofline->basis == BASIS_EXACT ? "" : "up to about ";
  fprintf(out, "- Roofline: %s of the %s roof", format_percent(roofline->share_of_roof).text,
          roofline->under_dram_roof ? "DRAM" : pipe);
  if (isfinite(roofline->peak_gflops))
    fprintf(out, "; %s%s/s of the %s/s that %s reaches at %.2f GHz", bound,
            format_flops(roofline->gflops * 1e9).text,
            format_flops(roofline->peak_gflops * 1e9).text, pipe, roofline->clock_ghz);
  if (isfinite(roofline->flops_per_byte))
    fprintf(out, "; %s%s a DRAM byte, with the ridge at %s", bound,
            format_flops(roofline->flops_per_byte).text,
            format_flops(roofline->ridge_flops_per_byte).text);
  fputc('\n', out);
}

static void print_replay(FILE *out, const struct replay_result *replay) {
  fprintf(out,
          "- Replayed launch, of %s:\n  - Arithmetic:", format_duration(replay->duration_ns).text);
  const char *joint = "";
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
    if (!(replay->operations[precision] > 0)) continue;
    fprintf(out, "%s %s%s in %s", joint, precision == PRECISION_FP16 ? "up to " : "",
            format_flops(replay->operations[precision]).text, precision_labels[precision].words);
    joint = ",";
  }
  fputs(*joint ? "\n" : " none counted\n", out);
  if (isfinite(replay->sectors_per_request))
    fprintf(out,
            "  - Global memory: %.1f sectors a request, where 4-byte values side by side take 4\n",
            replay->sectors_per_request);
  fprintf(out, "  - Cache hits: L1 %s, L2 %s\n", format_percent(replay->l1_hit_rate).text,
          format_percent(replay->l2_hit_rate).text);
  if (replay->bank_conflicts > 0)
    fprintf(out, "  - Bank conflicts: %s, which is %s of the cycles of shared memory\n",
            format_count(replay->bank_conflicts).text, format_percent(replay->conflict_share).text);
  if (replay->local_bytes > 0)
    fprintf(out, "  - Register spills and other local memory: %s\n",
            format_bytes(replay->local_bytes).text);
}

static void print_occupancy(FILE *out, const struct occupancy *occupancy) {
  if (!occupancy->limiters) return;
  fprintf(out, "- Occupancy: %.4g%% in theory", 100 * occupancy->theoretical);
  const char *joint = ", limited by";
  for (enum limiter limiter = 0; limiter < LIMITER_COUNT; limiter++) {
    if (!(occupancy->limiters >> limiter & 1)) continue;
    fprintf(out, "%s %s", joint, limiter_labels[limiter].words);
    joint = " and";
  }
  if (!isnan(occupancy->grid_limit))
    fprintf(out, "; the grid is too small for that, and can fill %s of the GPU",
            format_percent(occupancy->grid_limit).text);
  if (!isnan(occupancy->achieved))
    fprintf(out, "; %s achieved on the SMs in use", format_percent(occupancy->achieved).text);
  fputc('\n', out);
}

static void print_stall(FILE *out, const struct stall_share *stall) {
  fprintf(out, "%s ", format_percent(stall->share).text);
  markdown_escape_text(out, stall->words, REASON_BYTES);
  fputs(" (", out);
  markdown_escape_code(out, stall->reason, REASON_BYTES, false);
  fputs(")\n", out);
}

static void print_stalls(FILE *out, const struct kernel *kernel) {
  const struct stall_mix *mix = kernel->stalls;
  if (!mix->shares.count)
    fputs("- Stalls: not measured\n", out);
  else if (mix != &kernel->function->stalls) // from a replay, rather than from PC sampling
    fputs("- Stalls, exact:\n", out);
  else
    fprintf(out, "- Stalls, from %s samples of the function%s:\n",
            format_count((double)mix->total).text,
            kernel->function->config_count > 1 ? " in all its configurations" : "");
  for (size_t i = 0;
       i < MIN(mix->shares.count, MAX_STALLS) && mix->shares.items[i].share >= MIN_SHOWN_SHARE;
       i++) {
    fputs("  - ", out);
    print_stall(out, &mix->shares.items[i]);
  }
}

static void print_lines(FILE *out, const struct function *function) {
  for (size_t i = 0; i < MIN(function->lines.count, MAX_LINES); i++) {
    const struct hot_line *line = &function->lines.items[i];
    // The hottest line is shown however small its share.
    if (i && line->share < MIN_SHOWN_SHARE) break;
    fprintf(out, "%s  - %s at ",
            i ? "" : "- Source lines, by share of the function's stall samples:\n",
            format_percent(line->share).text);
    kernel_detail_line(out, line);
    fputs(", of which ", out);
    print_stall(out, &line->leading);
  }
}

void kernel_detail_print(FILE *out, const struct kernel *kernel, bool has_counters) {
  print_launch(out, kernel);
  if (has_counters || kernel->replay) print_throughput(out, kernel);
  print_access(out, &kernel->access);
  print_roofline(out, &kernel->roofline);
  print_occupancy(out, &kernel->occupancy);
  if (kernel->replay) print_replay(out, kernel->replay);
  if (has_counters || kernel->stalls->shares.count) print_stalls(out, kernel);
  print_lines(out, kernel->function);
  if (!kernel->replay_command) return;
  fputs("- It ran once. If it waits for no other kernel or thread, this replays it: ", out);
  markdown_escape_code(out, kernel->replay_command, FULL_NAME_BYTES, false);
  fputc('\n', out);
}
