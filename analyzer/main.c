// gpuanalyze: reads the command line, analyses one trace, and prints its report.
#include "analyzer/analyze.h"
#include "reports/json.h"
#include "reports/markdown.h"
#include "schema/text.h"
#include "schema/version.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { EXIT_BAD_INPUT = 2, DEFAULT_TOP = 20 };

static const char usage[] =
    "usage: gpuanalyze [OPTION...] TRACE\n"
    "Says what limits each kernel of a trace from gpucollect, and the program as a whole.\n\n"
    "  --format md|json     Markdown (the default) or JSON\n"
    "  -o, --output FILE    write there, not to standard output\n"
    "  --range NAME         restrict the report to the NVTX ranges of that name\n"
    "  --kernel REGEX       list only the kernels whose demangled name matches\n"
    "  --top N              rows in the Markdown's kernel table (20)\n"
    "  --help, --version\n\n"
    "Example: gpuanalyze -o report.md trace.db\n";

struct options {
  const char *trace, *output, *kernel, *range;
  bool json;
  size_t top;
};

static int fail(const char *subject, const char *message) {
  fputs("gpuanalyze: ", stderr);
  if (subject) {
    text_print(stderr, subject, "", "");
    fputs(": ", stderr);
  }
  text_print(stderr, message, "", "");
  fputc('\n', stderr);
  return EXIT_BAD_INPUT;
}

// Returns the status to exit with, or -1 to go on.
static int read_options(int argc, char **argv, struct options *options) {
  static const struct option known[] = {
      {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
      {"kernel", required_argument, NULL, 'k'}, {"range", required_argument, NULL, 'r'},
      {"top", required_argument, NULL, 't'},    {"help", no_argument, NULL, 'h'},
      {"version", no_argument, NULL, 'v'},      {0}};
  for (int option; (option = getopt_long(argc, argv, "o:h", known, NULL)) != -1;) {
    char *end;
    switch (option) {
    case 'f':
      options->json = !strcmp(optarg, "json");
      if (!options->json && strcmp(optarg, "md") != 0)
        return fail(optarg, "--format takes md or json");
      break;
    case 't': {
      long top = strtol(optarg, &end, 10);
      if (*end || top < 1) return fail(optarg, "--top takes a whole number from 1 up");
      options->top = (size_t)top;
      break;
    }
    case 'o': options->output = optarg; break;
    case 'k': options->kernel = optarg; break;
    case 'r': options->range = optarg; break;
    case 'h': return fputs(usage, stdout) < 0 ? EXIT_BAD_INPUT : 0;
    case 'v': return puts("gpuanalyze " RELEASE_VERSION) < 0 ? EXIT_BAD_INPUT : 0;
    default: return fail(NULL, "try gpuanalyze --help");
    }
  }
  if (argc - optind != 1) return fail(NULL, "name exactly one trace; try gpuanalyze --help");
  options->trace = argv[optind];
  return -1;
}

// A slip in the order of the arguments must not cost a recording.
static bool is_database(const char *path) {
  static const char magic[] = "SQLite format 3";
  char start[sizeof magic];
  struct stat file;
  FILE *in = !stat(path, &file) && S_ISREG(file.st_mode) ? fopen(path, "rb") : NULL;
  bool found = in && fread(start, sizeof start, 1, in) && !memcmp(start, magic, sizeof magic);
  if (in) fclose(in);
  return found;
}

static int print_report(const struct options *options, const struct results *results) {
  const char *target = options->output ?: "standard output";
  if (options->output && is_database(options->output))
    return fail(target, "it is a trace or another database, and -o would overwrite it");
  FILE *out = options->output ? fopen(options->output, "w") : stdout;
  if (!out) return fail(target, strerror(errno));
  bool rendered =
      options->json ? json_report(out, results) : markdown_report(out, results, options->top);
  bool written = !ferror(out);
  if (fclose(out) || !written) return fail(target, strerror(errno));
  return rendered ? 0 : fail(NULL, "out of memory");
}

static int report_on(const struct options *options, const regex_t *only) {
  struct error error;
  struct reader *reader = reader_new(options->trace, &error);
  if (!reader) return fail(options->trace, error.text);
  struct results results;
  int status = analyze(reader, options->range, only, &results, &error)
                   ? print_report(options, &results)
                   : fail(options->trace, error.text);
  analyze_free(&results);
  reader_free(reader);
  return status;
}

int main(int argc, char **argv) {
  text_prepare();
  struct options options = {.top = DEFAULT_TOP};
  int status = read_options(argc, argv, &options);
  if (status >= 0) return status;
  if (!options.kernel) return report_on(&options, NULL);
  regex_t only;
  int fault = regcomp(&only, options.kernel, REG_EXTENDED | REG_NOSUB);
  if (fault) {
    char message[256];
    regerror(fault, &only, message, sizeof message);
    return fail("--kernel", message);
  }
  status = report_on(&options, &only);
  regfree(&only);
  return status;
}
