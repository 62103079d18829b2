// gpuanalyze diff BASE NEW: prints the comparison, whatever the outcome of the CI gate, and turns
// that outcome into the exit status.
#include "analyzer/commands/commands.h"

#include "analyzer/commands/load.h"
#include "analyzer/commands/output.h"
#include "analyzer/compare/compare.h"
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
            gate->culprit             ? gate->culprit->function->short_name
            : is_per_step(comparison) ? "a step"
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
  struct loaded_trace sides[SIDE_COUNT] = {0};
  struct comparison comparison = {0};
  bool compared =
      load_trace(&sides[BASE], &options->words[BASE], 1, options, error) &&
      load_trace(&sides[NEW], &options->words[NEW], 1, options, error) &&
      (compare(&sides[BASE].results, &sides[NEW].results, options->fail_over, &comparison) ||
       FAIL_MEMORY(error));
  FILE *out = compared ? output_open(options->output, error) : NULL;
  bool done =
      out && output_close(out, options->output, render(out, options, &comparison, error), error);
  enum status status = done ? status_of(&comparison, error) : STATUS_BAD_INPUT;
  compare_free(&comparison);
  load_free(&sides[BASE]);
  load_free(&sides[NEW]);
  return status;
}
