// Opens and analyses the traces that a command names.
#include "analyzer/commands/commands.h"

#include "analyzer/advice/findings.h"
#include "analyzer/analyze.h"
#include "analyzer/import/input.h"

static bool compile(regex_t *only, const char *pattern, struct error *error) {
  int fault = regcomp(only, pattern, REG_EXTENDED | REG_NOSUB);
  if (fault) regerror(fault, only, error->text, sizeof error->text);
  return !fault || error_about(error, "--kernel");
}

bool subject_open(struct subject *subject, char *const paths[], size_t count,
                  const struct options *options, struct error *error) {
  regex_t only;
  if (options->kernel && !compile(&only, options->kernel, error)) return false;
  bool opened = (subject->reader = input_open(paths, count, error));
  if (opened)
    opened = (analyze(subject->reader, options->range, options->kernel ? &only : NULL,
                      &subject->results, error) &&
              (options->command != COMMAND_REPORT ||
               findings_make(subject->reader, &subject->results, error))) ||
             (count == 1 && error_about(error, paths[0]));
  if (options->kernel) regfree(&only);
  return opened;
}

void subject_free(struct subject *subject) {
  analyze_free(&subject->results);
  reader_free(subject->reader);
}
