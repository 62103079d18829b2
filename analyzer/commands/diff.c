// gpuanalyze diff BASE NEW: prints the comparison, whatever the outcome of the CI gate, and turns
// that outcome into the exit status.
#include "analyzer/commands/commands.h"

#include "analyzer/commands/load.h"
#include "analyzer/commands/output.h"
#include "analyzer/compare/compare.h"
#include "analyzer/import/input.h"
#include "reports/json/diff.h"
#include "reports/markdown/diff.h"

static enum status status_of(const struct comparison *comparison, struct error *error) {
  const struct gate *gate = &comparison->gate;
  if (gate->outcome == GATE_UNJUDGED) {
    error_set(error, "the gate cannot be judged: %s", gate->obstacle);
    return STATUS_BAD_INPUT;
  }
  if (gate->outcome != GATE_FAILED) return STATUS_DONE;
  error_set(error, "the gate failed: the time of %s grew by more than %g%%",
            gate->culprit ? function_of_change(gate->culprit)->short_name
            : !gate->total_fails && gate->failing_phase ? gate->failing_phase->name
            : !gate->total_fails                        ? "all kernels together"
            : is_by_step(comparison)                    ? "a step"
                                                        : "the run",
            100 * gate->limit);
  return STATUS_GATE_FAILED;
}

static bool render(FILE *out, const struct options *options, const struct comparison *comparison,
                   struct error *error) {
  if (options->format != AS_JSON)
    return markdown_diff(out, comparison, options->top) || FAIL_MEMORY(error);
  json_diff(out, comparison);
  return true;
}

enum status command_diff(const struct options *options, struct error *error) {
  struct loaded_trace sides[SIDE_COUNT] = {};
  struct comparison comparison = {};
  struct compare_input input = {
      .names = {options->words[BASE], options->words[NEW]}, options->range, options->fail_over};
  bool compared = true;
  for (enum side side = 0; compared && side < SIDE_COUNT; side++)
    compared =
        (input.readers[side] = sides[side].reader = input_open(&options->words[side], 1, error));
  compared =
      compared && compare(&input, (struct results *[]){&sides[BASE].results, &sides[NEW].results},
                          &comparison, error);
  FILE *out = compared ? output_open(options->output, error) : nullptr;
  bool done =
      out && output_close(out, options->output, render(out, options, &comparison, error), error);
  enum status status = done ? status_of(&comparison, error) : STATUS_BAD_INPUT;
  compare_free(&comparison);
  load_free(&sides[BASE]);
  load_free(&sides[NEW]);
  return status;
}
