// The document, and all in it but the kernels.
#include "reports/json/report.h"

#include "reports/json/kernel.h"
#include "reports/labels.h"

#include <string.h>

enum { REPORT_VERSION = 1 };

static void set_window(json_object *object, const struct window *fractions,
                       const struct window *times) {
  set(object, "span_ns", integer(times->span_ns));
  set(object, "serial_fraction", number(fractions->serial_fraction));
  set(object, "amdahl_limit", number(fractions->amdahl_limit));
  json_object *breakdown = object_in(object, "breakdown_ns");
  for (enum part part = 0; part < PART_COUNT; part++)
    if (part != PART_OUTSIDE) set(breakdown, part_terms[part].name, integer(times->parts_ns[part]));
}

static void set_windows(json_object *object, const struct window *fractions,
                        const struct window *times, const struct steady_state *steady) {
  set_window(object, &fractions[WINDOW_GPU], &times[WINDOW_GPU]);
  for (enum window_kind kind = 0; kind < WINDOW_COUNT; kind++) {
    if (kind == WINDOW_GPU ||
        !has(object, window_terms[kind].name, kind == WINDOW_PROCESS || steady->steps))
      continue;
    json_object *window = object_in(object, window_terms[kind].name);
    set_window(window, &fractions[kind], &times[kind]);
    if (kind != WINDOW_STEADY) continue;
    set(window, "start_ns", integer(steady->from_ns));
    set(window, "steps", integer(steady->steps));
    set(window, "step_ns", whole_number(own_ns(&fractions[kind]) / (double)steady->steps));
    set(window, "launches_per_step", number(steady->launches_per_step));
  }
}

static void set_range(json_object *object, const struct range_total *range) {
  set(object, "name", string(range->name));
  set(object, "count", integer(range->count));
  set(object, "open_ns", whole_number(range->open_ns));
  set(object, "idle_ns", whole_number(range->idle_ns));
  set(object, "launches", integer(range->launches));
  set(object, "kernel_ns", whole_number(range->kernel_ns));
  set(object, "copy_ns", whole_number(range->copy_ns));
}

static void set_balance(json_object *object, const struct results *results) {
  const struct balance *balance = &results->balance;
  set(object, "imbalance", number(balance->imbalance));
  set(object, "lost_ns", whole_number(balance->lost_ns));
  set(object, "straggler",
      integer(balance->straggler ? balance->straggler - balance->ranks.items : UNKNOWN));
  json_object *list = array_in(object, "ranks");
  for (const struct rank *rank = balance->ranks.items;
       rank < balance->ranks.items + balance->ranks.count; rank++) {
    json_object *entry = object_in(list, NULL);
    set(entry, "rank", integer(rank->number));
    set(entry, "pid", integer(rank->pid));
    set(entry, "device", integer(rank->device));
    set(entry, "compute_ns", whole_number(rank->compute_ns));
    set(entry, "communication_ns", whole_number(rank->communication_ns));
  }
}

static void set_copy(json_object *object, const struct copy_total *copy) {
  set(object, "device", integer(copy->device));
  set(object, "direction", string(direction_terms[copy->direction].name));
  set(object, "from_memory", string(memory_names[copy->from_memory]));
  set(object, "to_memory", string(memory_names[copy->to_memory]));
  set(object, "count", integer(copy->count));
  set(object, "bytes", whole_number(copy->bytes));
  set(object, "total_ns", integer(copy->total_ns));
  set(object, "gb_per_s", number(copy->gb_per_s));
}

static void set_finding(json_object *object, const struct finding *finding,
                        const struct results *results) {
  const struct kernel *kernel = finding->kernel;
  set(object, "kind", string(finding->kind));
  set(object, "kernel", string(kernel ? kernel->function->name : NULL));
  set(object, "kernel_index", integer(kernel ? kernel - results->kernels.items : UNKNOWN));
  set(object, "predicted_speedup", number(finding->speedup));
  set(object, "window", string(window_terms[results->headline].name));
  set(object, "up_to", boolean(finding->up_to));
  set(object, "text", string(finding->text));
}

static void set_traced(json_object *object, const struct results *results) {
  set(object, "windows", integer((int64_t)results->traced.stretches.count));
  set(object, "ns", integer(results->traced.length_ns));
  set(object, "run_ns", integer(results->run->end_ns));
  set(object, "launches", integer(results->traced.launches));
  set(object, "kernel_ns", integer(results->traced.kernel_ns));
}

static void set_summary(json_object *root, const struct results *results) {
  set(root, "report_version", integer(REPORT_VERSION));
  set(root, "complete", boolean(results->complete));
  set(root, "range", string(results->range));
  json_object *run = object_in(root, "run");
  set(run, "title", string(results->run->title));
  set(run, "program", string(results->run->program));
  set(run, "arguments", string(results->run->arguments));
  set(run, "mode", string(results->run->mode));
  set(run, "exit_status", integer(results->run->exit_status));
  set(run, "collector_version", string(results->run->collector_version));
  json_object *totals = object_in(root, "totals");
  set(totals, "launches", integer(results->launches));
  set(totals, "kernel_ns", integer(results->kernel_ns));
  set(totals, "busy_ns", integer(results->busy_ns));
  set(totals, "span_ns", integer(results->span_ns));
  if (has(totals, "error", results->traced.is_estimate)) {
    json_object *error = object_in(totals, "error");
    set(error, "launches", number(results->traced.launches_error));
    set(error, "kernel_ns", number(results->traced.kernel_ns_error));
  }
  set(totals, "underfilled_ns", integer(results->budget_ns[BUDGET_UNDERFILLED]));
  set(totals, "paused_ns", integer(results->paused_ns));
  if (has(root, "traced", results->traced.stretches.count))
    set_traced(object_in(root, "traced"), results);
  json_object *coverage = object_in(root, "coverage");
  set(coverage, "sampled", number(results->sampled_share));
  set(coverage, "exact", number(results->exact_share));
  set(coverage, "stalls", number(results->stalls_share));
  set(coverage, "counter_samples", integer(results->sample_count));
  json_object *program = object_in(root, "program");
  set_windows(program, results->job, results->summed, &results->steady);
  set(program, "tracing_ns", whole_number(results->tracing_ns));
  if (has(root, "balance", results->balance.ranks.count))
    set_balance(object_in(root, "balance"), results);
  set(root, "nothing_to_fix", boolean(results->nothing_to_fix));
}

// One at a time, since as objects they would take ten times the memory of all else.
static bool print_kernels(FILE *out, const struct results *results) {
  fputs(",\n  \"kernels\": [", out);
  for (size_t i = 0; i < results->kernels.count; i++) {
    json_object *kernel = new_document();
    json_kernel_set(kernel, &results->kernels.items[i]);
    fputs(i ? ",\n    " : "\n    ", out);
    if (!document_print(out, kernel, JSON_C_TO_STRING_PLAIN, 0)) return false;
  }
  fputs("\n  ]\n}\n", out);
  return true;
}

bool json_report(FILE *out, const struct results *results) {
  json_object *root = new_document();
  set_summary(root, results);
  json_object *list = array_in(root, "devices");
  for (size_t i = 0; i < results->devices.count; i++) {
    const struct device_result *device = &results->devices.items[i];
    json_object *entry = object_in(list, NULL);
    set(entry, "id", integer((int64_t)i));
    set_columns(entry, TABLE_DEVICES, device->device);
    set(entry, "peak_dram_gb_per_s", number(device->peak_dram_gb_per_s));
    set_windows(entry, device->windows, device->windows, &results->steady);
  }
  list = array_in(root, "copies");
  for (size_t i = 0; i < results->copies.count; i++)
    set_copy(object_in(list, NULL), &results->copies.items[i]);
  list = array_in(root, "ranges");
  for (size_t i = 0; i < results->ranges.count; i++)
    set_range(object_in(list, NULL), &results->ranges.items[i]);
  list = array_in(root, "findings");
  for (size_t i = 0; i < results->findings.count; i++)
    set_finding(object_in(list, NULL), &results->findings.items[i], results);
  list = array_in(root, "notes");
  for (size_t i = 0; i < results->notes.count; i++) append(list, string(results->notes.items[i]));
  return document_print(out, root, JSON_C_TO_STRING_PRETTY, strlen("\n}")) &&
         print_kernels(out, results);
}
