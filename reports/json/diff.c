// Each quantity that both runs have is an object of `base` and `new`.
#include "reports/diff.h"

#include "reports/json/writer.h"
#include "reports/labels.h"

enum { DIFF_VERSION = 1 };
static const char *const side_names[SIDE_COUNT] = {"base", "new"};

static void set_difference(json_object *object, const struct difference *difference) {
  set(object, "base_ns", whole_number(difference->ns[BASE]));
  set(object, "new_ns", whole_number(difference->ns[NEW]));
  set(object, "change", number(growth(difference)));
  set(object, "noise_ns", whole_number(difference->noise_ns));
  set(object, "real", boolean(is_real(difference)));
}

static void set_run(json_object *object, const struct run_side *side, bool per_step) {
  const struct results *results = side->results;
  set(object, "title", string(results->run->title));
  set(object, "program", string(results->run->program));
  set(object, "mode", string(results->run->mode));
  set(object, "complete", boolean(results->complete));
  set(object, "steps", number(per_step ? side->steps : NAN));
  set(object, "serial_fraction", number(side->serial_fraction));
  json_object *breakdown = object_in(object, "breakdown_ns");
  for (enum part part = 0; part < PART_COUNT; part++)
    if (part != PART_OUTSIDE && part != PART_COLLECTOR)
      set(breakdown, part_terms[part].name, whole_number(side->parts_ns[part]));
}

static void set_function(json_object *object, const struct function_change *change) {
  set(object, "name", string(change->function->name));
  set(object, "short_name", string(change->function->short_name));
  set(object, "status",
      string(!change->heaviest[BASE]        ? "added"
             : !change->heaviest[NEW]       ? "removed"
             : !is_real(&change->time)      ? "same"
             : change_ns(&change->time) > 0 ? "slower"
                                            : "faster"));
  set_difference(object, &change->time);
  set(object, "share_of_change", number(change->share));
  set(object, "fails_gate", boolean(change->fails));
  for (enum side at = 0; at < SIDE_COUNT; at++) {
    const struct kernel *kernel = change->heaviest[at];
    if (!kernel) {
      set(object, side_names[at], NULL);
      continue;
    }
    json_object *side = object_in(object, side_names[at]);
    set(side, "launches", number(change->launches[at]));
    set(side, "budget", string(budget_terms[kernel->verdict.budget].name));
    set(side, "serial_fraction", number(kernel->serial_fraction));
    json_object *occupancy = object_in(side, "occupancy");
    set(occupancy, "theoretical", number(kernel->occupancy.theoretical));
    set(occupancy, "achieved", number(kernel->occupancy.achieved));
  }
}

static void set_gate(json_object *object, const struct gate *gate) {
  static const char *const outcomes[] = {
      [GATE_PASSED] = "passed", [GATE_FAILED] = "failed", [GATE_UNJUDGED] = "unjudged"};
  set(object, "limit", number(gate->limit));
  set(object, "outcome", string(outcomes[gate->outcome]));
  set(object, "time_fails", boolean(gate->whole_fails));
  set(object, "obstacle", string(gate->obstacle));
}

bool diff_json(FILE *out, const struct comparison *comparison) {
  json_object *root = new_document();
  set(root, "diff_version", integer(DIFF_VERSION));
  set(root, "per_step", boolean(is_per_step(comparison)));
  set(root, "range", string(comparison->sides[BASE].results->range));
  if (has(root, "gate", comparison->gate.outcome != GATE_NONE))
    set_gate(object_in(root, "gate"), &comparison->gate);
  set_difference(object_in(root, "time"), &comparison->time);
  set_difference(object_in(root, "kernel_time"), &comparison->kernel_time);
  for (enum side at = 0; at < SIDE_COUNT; at++)
    set_run(object_in(root, side_names[at]), &comparison->sides[at], is_per_step(comparison));
  json_object *list = array_in(root, "warnings");
  for (size_t i = 0; i < comparison->warning_count; i++)
    append(list, string(comparison->warnings[i]));
  list = array_in(root, "kernels");
  for (size_t i = 0; i < comparison->functions.count; i++)
    set_function(object_in(list, NULL), &comparison->functions.items[i]);
  return document_print(out, root, JSON_C_TO_STRING_PRETTY, 0) && fputc('\n', out);
}
