// Parses the command line. Each command accepts only the options that it acts on, so that none is
// silently ignored.
#include "analyzer/commands/options.h"

#include "schema/base/array.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP = 20 };

const char options_usage[] =
    "usage: gpuanalyze [OPTION...] TRACE...\n"
    "       gpuanalyze diff [OPTION...] BASE NEW\n"
    "       gpuanalyze export --format perfetto|folded|csv|sqlite -o FILE TRACE...\n"
    "       gpuanalyze sql TRACE QUERY\n"
    "Says what limits each kernel of a GPU program, and what to do about it.\n"
    "Several traces, or a folder of them, are the ranks of one job.\n"
    "In place of a file, - is standard input or output.\n\n"
    "  --format md|json     Markdown (the default) or JSON\n"
    "  -o, --output FILE    write there; a Markdown report gets its charts beside it\n"
    "  --range NAME         restrict the report or diff to the NVTX ranges of that name\n"
    "  --kernel REGEX       list only the kernels whose demangled name matches\n"
    "  --top N              rows in the Markdown's table of kernels (20)\n"
    "  --fail-over 5%       have diff return 1 if NEW is slower by more than that\n"
    "  --help, --version\n\n"
    "The status is 1 for a failed gate, and 2 for bad input or a gate that cannot be judged.\n\n"
    "Examples:\n"
    "  gpuanalyze -o report.md trace.db\n"
    "  gpuanalyze diff --fail-over 5% base.db trace.db\n"
    "  gpuanalyze sql trace.db 'SELECT short_name, count(*) FROM launches GROUP BY 1'\n";

static const char *const format_names[OUTPUT_FORMAT_COUNT] = {"md",     "json", "perfetto",
                                                              "folded", "csv",  "sqlite"};

static const struct syntax {
  const char *name;
  const char *options;         // the letters, from `known`, of the options that it accepts
  const char *formats, *words; // what error messages say that it expects
  enum output_format first_format, last_format;
  size_t word_count; // or 0 for one or more
} syntaxes[] = {
    [COMMAND_REPORT] = {"a report", "fokrt", "md or json", "a trace", AS_MARKDOWN, AS_JSON},
    [COMMAND_DIFF] = {"diff", "fortg", "md or json", "two traces, BASE and NEW", AS_MARKDOWN,
                      AS_JSON, 2},
    [COMMAND_EXPORT] = {"export", "fo", "perfetto, folded, csv or sqlite", "a trace", AS_PERFETTO,
                        AS_SQLITE},
    [COMMAND_SQL] = {"sql", "o", "", "a trace and one query, in quotes", AS_CSV, AS_CSV, 2},
};

static const struct option known[] = {{"format", required_argument, nullptr, 'f'},
                                      {"output", required_argument, nullptr, 'o'},
                                      {"kernel", required_argument, nullptr, 'k'},
                                      {"range", required_argument, nullptr, 'r'},
                                      {"top", required_argument, nullptr, 't'},
                                      {"fail-over", required_argument, nullptr, 'g'},
                                      {"help", no_argument, nullptr, 'h'},
                                      {"version", no_argument, nullptr, 'v'},
                                      {}};

static bool take(int option, const struct syntax *syntax, struct options *options,
                 struct error *error) {
  char *end;
  switch (option) {
  case 'f':
    for (options->format = syntax->first_format; options->format <= syntax->last_format;
         options->format++)
      if (!strcmp(optarg, format_names[options->format])) return true;
    return FAIL(error, "%s: --format takes %s", optarg, syntax->formats);
  case 't': {
    long top = strtol(optarg, &end, 10);
    options->top = (size_t)top;
    return (!*end && top > 0) || FAIL(error, "%s: --top takes a whole number from 1 up", optarg);
  }
  case 'g':
    // Without a percent sign, a number below 1 is refused: 0.05 could mean either 5% or 0.05%.
    options->fail_over = strtod(optarg, &end) / 100;
    return (end > optarg && options->fail_over >= 0 && isfinite(options->fail_over) &&
            (!strcmp(end, "%") || (!*end && options->fail_over >= 0.01))) ||
           FAIL(error, "%s: --fail-over takes a percentage, such as 5%%", optarg);
  case 'o': options->output = optarg; return true;
  case 'k': options->kernel = optarg; return true;
  default: options->range = optarg; return true;
  }
}

bool options_read(int argc, char **argv, struct options *options, struct error *error) {
  *options = (struct options){.top = DEFAULT_TOP, .fail_over = NAN};
  for (enum command command = COMMAND_DIFF; argc > 1 && command < COUNT_OF(syntaxes); command++)
    if (!strcmp(argv[1], syntaxes[command].name)) options->command = command, optind = 2;
  const struct syntax *syntax = &syntaxes[options->command];
  for (int option, at = 1; (option = getopt_long(argc, argv, "o:h", known, &at)) != -1;) {
    if (option == '?') return FAIL(error, "try gpuanalyze --help");
    if (option == 'h' || option == 'v') {
      options->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
      return true;
    }
    if (!strchr(syntax->options, option))
      return FAIL(error, "%s takes no --%s; try gpuanalyze --help", syntax->name, known[at].name);
    if (!take(option, syntax, options, error)) return false;
  }
  options->words = argv + optind;
  options->word_count = (size_t)(argc - optind);
  if (options->command == COMMAND_EXPORT && options->format < syntax->first_format)
    return FAIL(error, "export needs --format %s", syntax->formats);
  if (options->format == AS_SQLITE && !options->output)
    return FAIL(error, "a database goes to standard output only with -o -; or name a file with -o");
  if (options->output && !strcmp(options->output, "-")) options->output = nullptr;
  size_t from_input = 0;
  for (size_t i = 0; i < options->word_count; i++) from_input += !strcmp(options->words[i], "-");
  if (from_input > 1) return FAIL(error, "standard input can be read only once");
  return (syntax->word_count ? options->word_count == syntax->word_count
                             : options->word_count > 0) ||
         FAIL(error, "name %s; try gpuanalyze --help", syntax->words);
}
