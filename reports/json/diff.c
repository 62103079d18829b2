// Writes the JSON of a diff. What both runs have appears twice, under `base` and under `new`.
#include "reports/json/diff.h"

#include "reports/json/sites.h"
#include "reports/labels.h"

enum { DIFF_VERSION = 1 };
static const char *const side_names[SIDE_COUNT] = {"base", "new"};

static void write_difference(struct json_writer *json, const struct difference *difference) {
  json_put(json, "base_ns", value_rounded(difference->ns[BASE]));
  json_put(json, "new_ns", value_rounded(difference->ns[NEW]));
  json_put(json, "change", value_real(growth(difference)));
  json_put(json, "noise_ns", value_rounded(noise_ns(difference)));
  json_put(json, "real", value_boolean(is_real(difference)));
}

static void write_run(struct json_writer *json, const char *key, const struct run_side *side,
                      bool per_step) {
  json_begin_object(json, key);
  const struct results *results = side->results;
  json_put(json, "title", value_text(results->run->title));
  json_put(json, "program", value_text(results->run->program));
  json_put(json, "mode", value_text(results->run->mode));
  json_put(json, "complete", value_boolean(results->notes.complete));
  json_put(json, "steps", value_real(per_step ? side->steps : NAN));
  json_put(json, "serial_fraction", value_real(side->serial_fraction));
  json_begin_object(json, "breakdown_ns");
  for (enum part part = 0; part < PART_COUNT; part++)
    if (part != PART_OUTSIDE && part != PART_COLLECTOR)
      json_put(json, part_labels[part].name, value_rounded(side->parts_ns[part]));
  json_end_object(json);
  json_end_object(json);
}

static void write_function(struct json_writer *json, const struct function_change *change) {
  json_begin_object(json, nullptr);
  json_put(json, "name", value_text(function_of_change(change)->name));
  json_put(json, "short_name", value_text(function_of_change(change)->short_name));
  json_put(json, "status",
           value_text(!change->heaviest[BASE]        ? "added"
                      : !change->heaviest[NEW]       ? "removed"
                      : !is_real(&change->time)      ? "same"
                      : change_ns(&change->time) > 0 ? "slower"
                                                     : "faster"));
  write_difference(json, &change->time);
  json_put(json, "share_of_change", value_real(change->share));
  json_put(json, "fails_gate", value_boolean(change->fails));
  for (enum side at = 0; at < SIDE_COUNT; at++) {
    const struct kernel *kernel = change->heaviest[at];
    if (!json_null_unless(json, side_names[at], kernel)) continue;
    json_begin_object(json, side_names[at]);
    json_put(json, "launches", value_real(change->launches[at]));
    json_put(json, "budget", value_text(budget_labels[kernel->verdict.budget].name));
    json_put(json, "serial_fraction", value_real(kernel->serial_fraction));
    json_begin_object(json, "occupancy");
    json_put(json, "theoretical", value_real(kernel->occupancy.theoretical));
    json_put(json, "achieved", value_real(kernel->occupancy.achieved));
    json_end_object(json);
    json_end_object(json);
  }
  json_end_object(json);
}

static void write_phase(struct json_writer *json, const struct phase_change *phase) {
  json_begin_object(json, nullptr);
  json_put(json, "name", value_text(phase->name));
  json_put(json, "base_steps", value_real(phase->steps[BASE]));
  json_put(json, "new_steps", value_real(phase->steps[NEW]));
  struct difference step = phase->step;
  for (enum side side = 0; side < SIDE_COUNT; side++)
    if (phase->places[side] == UNKNOWN) step.ns[side] = step.drift_ns = NAN;
  write_difference(json, &step);
  json_put(json, "compared", value_boolean(phase->compared));
  json_put(json, "fails_gate", value_boolean(phase->fails));
  json_end_object(json);
}

static void write_line(struct json_writer *json, const struct comparison *comparison,
                       const struct line_change *change) {
  json_begin_one_line_object(json, nullptr);
  json_sites_frame(json, comparison->sides[NEW].results->tables, change->lines[NEW]->frame);
  json_put(json, "base_line",
           value_integer(change->lines[BASE] ? change->lines[BASE]->frame->line : UNKNOWN));
  json_put(json, "base_ns", value_rounded(change->ns[BASE]));
  json_put(json, "new_ns", value_rounded(change->ns[NEW]));
  json_end_object(json);
}

static void write_gate(struct json_writer *json, const struct gate *gate) {
  static const char *const outcomes[] = {
      [GATE_PASSED] = "passed", [GATE_FAILED] = "failed", [GATE_UNJUDGED] = "unjudged"};
  json_begin_object(json, "gate");
  json_put(json, "limit", value_real(gate->limit));
  json_put(json, "outcome", value_text(outcomes[gate->outcome]));
  json_put(json, "time_fails", value_boolean(gate->total_fails || gate->failing_phase));
  json_put(json, "kernel_time_fails", value_boolean(gate->kernel_time_fails));
  json_put(json, "obstacle", value_text(gate->obstacle));
  json_end_object(json);
}

void json_diff(FILE *out, const struct comparison *comparison) {
  struct json_writer *json = &(struct json_writer){out};
  json_begin_object(json, nullptr);
  json_put(json, "diff_version", value_integer(DIFF_VERSION));
  json_put(json, "per_step", value_boolean(is_per_step(comparison)));
  json_put(json, "range", value_text(comparison->sides[BASE].results->range));
  if (json_null_unless(json, "gate", comparison->gate.outcome != GATE_NONE))
    write_gate(json, &comparison->gate);
  json_begin_object(json, "time");
  write_difference(json, &comparison->time);
  json_end_object(json);
  json_begin_object(json, "total");
  write_difference(json, &comparison->total);
  json_end_object(json);
  json_begin_object(json, "kernel_time");
  write_difference(json, &comparison->kernel_time);
  json_end_object(json);
  for (enum side at = 0; at < SIDE_COUNT; at++)
    write_run(json, side_names[at], &comparison->sides[at], is_per_step(comparison));
  json_begin_array(json, "warnings");
  for (size_t i = 0; i < comparison->warning_count; i++)
    json_put(json, nullptr, value_text(comparison->warnings[i]));
  json_end_array(json);
  json_begin_array(json, "phases");
  for (size_t i = 0; i < comparison->phase_count; i++) write_phase(json, &comparison->phases[i]);
  json_end_array(json);
  json_begin_array(json, "slower_lines");
  for (size_t i = 0; i < comparison->slower_line_count; i++)
    write_line(json, comparison, &comparison->slower_lines[i]);
  json_end_array(json);
  json_begin_array(json, "kernels");
  for (size_t i = 0; i < comparison->functions.count; i++)
    write_function(json, &comparison->functions.items[i]);
  json_end_array(json);
  json_end_object(json);
}
