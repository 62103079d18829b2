// gpuanalyze export and gpuanalyze sql: the trace's data, for other tools.
#include "analyzer/commands/commands.h"

#include "reports/export/perfetto.h"
#include "reports/export/sql.h"

static enum status write_data(const struct options *options, size_t traces, const char *query,
                              struct error *error) {
  struct subject subject = {0};
  bool done = subject_open(&subject, options->words, traces, options, error);
  const struct source source = {subject.reader, &subject.results};
  if (done && options->format == AS_PERFETTO) {
    FILE *out = output_open(options->output, error);
    done = out && output_close(out, options->output, perfetto_write(out, &source, error), error);
  } else if (done) {
    struct flat *flat = flat_new(&source, error);
    if (options->format == AS_SQLITE && !options->output) {
      done = flat && output_close(stdout, NULL, flat_stream(flat, stdout, error), error);
    } else if (options->format == AS_SQLITE) {
      FILE *emptied = flat ? output_open(options->output, error) : NULL;
      done = emptied && output_close(emptied, options->output, true, error) &&
             flat_save(flat, options->output, error);
    } else {
      FILE *out =
          flat && flat_prepare(flat, query, error) ? output_open(options->output, error) : NULL;
      done = out && output_close(out, options->output, flat_print(flat, out, error), error);
    }
    flat_free(flat);
  }
  subject_free(&subject);
  return done ? STATUS_DONE : STATUS_BAD_INPUT;
}

enum status command_export(const struct options *options, struct error *error) {
  return write_data(options, options->word_count, "SELECT * FROM kernels", error);
}

enum status command_sql(const struct options *options, struct error *error) {
  return write_data(options, 1, options->words[1], error);
}
