// Runs the import and the analysis for a command, with its --range and --kernel.
#include "analyzer/commands/load.h"

#include "analyzer/analyze.h"
#include "analyzer/import/input.h"

static bool compile_filter(regex_t *filter, const char *pattern, struct error *error) {
  int status = regcomp(filter, pattern, REG_EXTENDED | REG_NOSUB);
  if (status) regerror(status, filter, error->text, sizeof error->text);
  return !status || error_about(error, "--kernel");
}

bool load_trace(struct loaded_trace *trace, char *const paths[], size_t count,
                const struct options *options, struct error *error) {
  regex_t filter;
  if (options->kernel && !compile_filter(&filter, options->kernel, error)) return false;
  bool opened = (trace->reader = input_open(paths, count, error));
  const struct analysis_options analysis = {options->range, options->kernel ? &filter : nullptr,
                                            options->command == COMMAND_REPORT};
  if (opened)
    opened = analyze(trace->reader, analysis, &trace->results, error) ||
             (count == 1 && error_about(error, paths[0]));
  if (options->kernel) regfree(&filter);
  return opened;
}

void load_free(struct loaded_trace *trace) {
  analyze_free(&trace->results);
  reader_free(trace->reader);
}
