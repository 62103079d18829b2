// Writes the JSON report, except for the kernels' own objects, which kernel.c writes.
#include "reports/json/report.h"

#include "reports/json/kernel.h"
#include "reports/json/sites.h"
#include "reports/labels.h"

enum { REPORT_VERSION = 1 };

// Writes the breakdown of one analysis interval. With several GPUs, `times` is summed over them,
// while `fractions` counts a moment as computing if any of them computes.
static void write_interval(struct json_writer *json, const struct interval *fractions,
                           const struct interval *times) {
  json_put(json, "span_ns", value_integer(times->span_ns));
  json_put(json, "serial_fraction", value_real(fractions->serial_fraction));
  json_put(json, "amdahl_limit", value_real(fractions->amdahl_limit));
  json_begin_object(json, "breakdown_ns");
  for (enum part part = 0; part < PART_COUNT; part++)
    if (part != PART_OUTSIDE)
      json_put(json, part_labels[part].name, value_integer(times->parts_ns[part]));
  json_end_object(json);
}

static void write_steps(struct json_writer *json, const struct planned_phase *phase,
                        const struct phase_time *time, const struct interval *interval) {
  json_put(json, "start_ns", value_integer(phase->start_ns));
  json_put(json, "steps", value_integer(phase->steps));
  json_put(json, "step_ns", value_rounded(own_ns(interval) / (double)phase->steps));
  json_put(json, "launches_per_step",
           value_real((double)time->device_launches / (double)phase->steps));
}

// The interval from the first GPU operation to the last goes directly into the open object. Each of
// the others is a member of that object.
static void write_intervals(struct json_writer *json, const struct interval *fractions,
                            const struct interval *times, const struct results *results) {
  const struct planned_phase *largest = &results->plan.phases[0];
  write_interval(json, &fractions[INTERVAL_GPU], &times[INTERVAL_GPU]);
  for (enum interval_kind kind = 0; kind < INTERVAL_COUNT; kind++) {
    if (kind == INTERVAL_GPU ||
        !json_null_unless(json, interval_labels[kind].name,
                          kind == INTERVAL_PROCESS || results->plan.phase_count))
      continue;
    json_begin_object(json, interval_labels[kind].name);
    write_interval(json, &fractions[kind], &times[kind]);
    if (kind == INTERVAL_STEADY)
      write_steps(json, largest, &results->time.phases[0], &fractions[kind]);
    json_end_object(json);
  }
}

static void write_phase(struct json_writer *json, const struct planned_phase *phase,
                        const struct phase_time *time, const struct phase_arithmetic *arithmetic) {
  json_begin_object(json, nullptr);
  json_put(json, "name", value_text(phase->name));
  json_put(json, "marked", value_boolean(phase->marked));
  write_interval(json, &time->job, &time->summed);
  write_steps(json, phase, time, &time->job);
  json_put(json, "warm_up_steps", value_integer(phase->warm_up_steps));
  json_put(json, "median_step_ns", value_rounded(time->median_step_ns));
  json_put(json, "p95_step_ns", value_rounded(time->p95_step_ns));
  json_put(json, "kernel_ns", value_rounded(time->kernel_ns));
  json_put(json, "flops_per_step", value_rounded(arithmetic->flops_per_step));
  json_put(json, "flop_utilisation", value_real(arithmetic->utilisation));
  json_end_object(json);
}

static void write_gap(struct json_writer *json, const struct gap_total *gap) {
  json_begin_one_line_object(json, nullptr);
  json_put(json, "next", value_text(labels_gap_end(gap)));
  json_put(json, "cause", value_text(part_labels[gap->cause].name));
  json_put(json, "count", value_integer(gap->count));
  json_put(json, "idle_ns", value_integer(gap->idle_ns));
  json_put(json, "site", value_integer(line_index(gap->line)));
  json_end_object(json);
}

static void write_range(struct json_writer *json, const struct range_total *range) {
  json_begin_object(json, nullptr);
  json_put(json, "name", value_text(range->name));
  json_put(json, "count", value_integer(range->count));
  json_put(json, "open_ns", value_rounded(range->open_ns));
  json_put(json, "idle_ns", value_rounded(range->idle_ns));
  json_put(json, "launches", value_integer(range->launches));
  json_put(json, "kernel_ns", value_rounded(range->kernel_ns));
  json_put(json, "copy_ns", value_rounded(range->copy_ns));
  json_end_object(json);
}

static void write_balance(struct json_writer *json, const struct results *results) {
  json_begin_object(json, "balance");
  const struct balance *balance = &results->balance;
  json_put(json, "imbalance", value_real(balance->imbalance));
  json_put(json, "lost_ns", value_rounded(balance->lost_ns));
  json_put(json, "straggler",
           value_integer(balance->straggler ? balance->straggler - balance->ranks.items : UNKNOWN));
  json_begin_array(json, "ranks");
  for (const struct rank *rank = balance->ranks.items;
       rank < balance->ranks.items + balance->ranks.count; rank++) {
    json_begin_object(json, nullptr);
    json_put(json, "rank", value_integer(rank->number));
    json_put(json, "pid", value_integer(rank->pid));
    json_put(json, "device", value_integer(rank->device));
    json_put(json, "compute_ns", value_rounded(rank->compute_ns));
    json_put(json, "communication_ns", value_rounded(rank->communication_ns));
    json_end_object(json);
  }
  json_end_array(json);
  json_end_object(json);
}

static void write_copy(struct json_writer *json, const struct copy_total *copy) {
  json_begin_object(json, nullptr);
  json_put(json, "device", value_integer(copy->device));
  json_put(json, "direction", value_text(direction_labels[copy->direction].name));
  json_put(json, "from_memory", value_text(memory_names[copy->from_memory]));
  json_put(json, "to_memory", value_text(memory_names[copy->to_memory]));
  json_put(json, "count", value_integer(copy->count));
  json_put(json, "bytes", value_rounded(copy->bytes));
  json_put(json, "total_ns", value_integer(copy->total_ns));
  json_put(json, "gb_per_s", value_real(copy->gb_per_s));
  json_end_object(json);
}

static void write_finding(struct json_writer *json, const struct finding *finding,
                          const struct results *results) {
  json_begin_object(json, nullptr);
  const struct kernel *kernel = finding->kernel;
  json_put(json, "kind", value_text(finding->kind));
  json_put(json, "kernel", value_text(kernel ? kernel->function->name : nullptr));
  json_put(json, "kernel_index", value_integer(kernel ? kernel - results->kernels.items : UNKNOWN));
  json_put(json, "predicted_speedup", value_real(finding->speedup));
  enum interval_kind interval =
      results->plan.phase_count == 1 ? INTERVAL_STEADY : results->time.primary;
  json_put(json, "window", value_text(interval_labels[interval].name));
  json_begin_array(json, "phases");
  for (int64_t place = 0; place < MAX_PHASES; place++)
    if (finding->phases >> place & 1) json_put(json, nullptr, value_integer(place));
  json_end_array(json);
  json_put(json, "up_to", value_boolean(finding->up_to));
  json_put(json, "text", value_text(finding->text));
  json_put(json, "site", value_integer(line_index(*finding->lines)));
  json_begin_array(json, "sites");
  for (size_t i = 0; i < MAX_FINDING_LINES && finding->lines[i]; i++)
    json_put(json, nullptr, value_integer(finding->lines[i]->index));
  json_end_array(json);
  json_end_object(json);
}

static void write_together(struct json_writer *json, const struct joint_gain *together) {
  json_begin_one_line_object(json, "together");
  json_begin_array(json, "findings");
  for (int64_t index = 0; index < SHOWN_FINDINGS; index++)
    if (together->findings >> index & 1) json_put(json, nullptr, value_integer(index));
  json_end_array(json);
  json_put(json, "predicted_speedup", value_real(together->speedup));
  json_put(json, "up_to", value_boolean(together->up_to));
  json_end_object(json);
}

static void write_traced(struct json_writer *json, const struct results *results) {
  json_begin_object(json, "traced");
  json_put(json, "windows", value_integer((int64_t)results->capture.windows.count));
  json_put(json, "ns", value_integer(results->capture.length_ns));
  json_put(json, "run_ns", value_integer(results->run->end_ns));
  json_put(json, "launches", value_integer(results->totals.traced.launches));
  json_put(json, "kernel_ns", value_integer(recorded_ns(&results->totals.traced)));
  json_end_object(json);
}

static void write_summary(struct json_writer *json, const struct results *results) {
  json_put(json, "report_version", value_integer(REPORT_VERSION));
  json_put(json, "complete", value_boolean(results->notes.complete));
  json_put(json, "range", value_text(results->range));
  json_begin_object(json, "run");
  json_put(json, "title", value_text(results->run->title));
  json_put(json, "program", value_text(results->run->program));
  json_put(json, "arguments", value_text(results->run->arguments));
  json_put(json, "mode", value_text(results->run->mode));
  json_put(json, "framework", value_text(framework_names[results->operators.framework]));
  json_put(json, "exit_status", value_integer(results->run->exit_status));
  json_put(json, "collector_version", value_text(results->run->collector_version));
  json_end_object(json);
  json_begin_object(json, "totals");
  json_put(json, "launches", value_integer(results->totals.whole_run.launches));
  json_put(json, "kernel_ns", value_integer(recorded_ns(&results->totals.whole_run)));
  json_put(json, "busy_ns", value_integer(results->totals.busy_ns));
  json_put(json, "span_ns", value_integer(results->totals.span_ns));
  if (json_null_unless(json, "error", results->capture.is_estimate)) {
    json_begin_object(json, "error");
    json_put(json, "launches", value_real(results->capture.launches_error));
    json_put(json, "kernel_ns", value_real(results->capture.kernel_ns_error));
    json_end_object(json);
  }
  json_put(json, "underfilled_ns", value_integer(results->kernels.budget_ns[BUDGET_UNDERFILLED]));
  json_put(json, "paused_ns", value_integer(results->time.paused_ns));
  json_end_object(json);
  if (json_null_unless(json, "traced", results->capture.windows.count)) write_traced(json, results);
  json_begin_object(json, "coverage");
  json_put(json, "sampled", value_real(results->kernels.sampled_share));
  json_put(json, "exact", value_real(results->kernels.exact_share));
  json_put(json, "modelled", value_real(results->kernels.modelled_share));
  json_put(json, "stalls", value_real(results->kernels.stalls_share));
  json_put(json, "sites", value_real(results->sites.line_share));
  json_put(json, "shapes", value_real(results->sites.shapes_share));
  json_put(json, "operators", value_real(results->operators.modelled_share));
  json_put(json, "counter_samples", value_integer(results->sampling.sample_count));
  json_end_object(json);
  json_begin_object(json, "program");
  write_intervals(json, results->time.job, results->time.summed, results);
  json_put(json, "tracing_ns", value_rounded(results->findings.tracing_ns));
  json_end_object(json);
  if (json_null_unless(json, "balance", results->balance.ranks.count)) write_balance(json, results);
  json_put(json, "nothing_to_fix", value_boolean(results->findings.nothing_to_fix));
}

static void write_device(struct json_writer *json, const struct results *results, size_t id) {
  const struct gpu *device = &results->catalog.gpus.items[id];
  const struct layout *layout = &table_layouts[TABLE_DEVICES];
  json_begin_object(json, nullptr);
  json_put(json, "id", value_integer((int64_t)id));
  for (size_t i = 0; i < layout->column_count; i++)
    json_put(json, layout->columns[i].name, value_of_column(&layout->columns[i], device->device));
  json_put(json, "peak_dram_gb_per_s", value_real(device->peak_dram_gb_per_s));
  write_intervals(json, results->time.devices[id], results->time.devices[id], results);
  json_end_object(json);
}

void json_report(FILE *out, const struct results *results) {
  struct json_writer *json = &(struct json_writer){out};
  json_begin_object(json, nullptr);
  write_summary(json, results);
  json_begin_array(json, "phases");
  for (size_t i = 0; i < results->plan.phase_count; i++)
    write_phase(json, &results->plan.phases[i], &results->time.phases[i],
                &results->operators.phases[i]);
  json_end_array(json);
  json_begin_array(json, "gaps");
  for (size_t i = 0; i < results->time.gaps.count; i++)
    write_gap(json, &results->time.gaps.items[i]);
  json_end_array(json);
  json_begin_array(json, "devices");
  for (size_t i = 0; i < results->catalog.gpus.count; i++) write_device(json, results, i);
  json_end_array(json);
  json_begin_array(json, "copies");
  for (size_t i = 0; i < results->copies.count; i++) write_copy(json, &results->copies.items[i]);
  json_end_array(json);
  json_begin_array(json, "ranges");
  for (size_t i = 0; i < results->ranges.count; i++) write_range(json, &results->ranges.items[i]);
  json_end_array(json);
  json_begin_array(json, "findings");
  for (size_t i = 0; i < results->findings.count; i++)
    write_finding(json, &results->findings.items[i], results);
  json_end_array(json);
  if (json_null_unless(json, "together", results->findings.together.findings))
    write_together(json, &results->findings.together);
  json_begin_array(json, "notes");
  for (size_t i = 0; i < results->notes.count; i++)
    json_put(json, nullptr, value_text(results->notes.items[i]));
  json_end_array(json);
  json_sites_write(json, results);
  json_begin_array(json, "kernels");
  for (size_t i = 0; i < results->kernels.count; i++)
    json_kernel_write(json, &results->kernels.items[i], &results->sites);
  json_end_array(json);
  json_end_object(json);
}
