// gpuanalyze export and gpuanalyze sql: write a trace's data for other tools.
#include "analyzer/commands/commands.h"

#include "analyzer/commands/load.h"
#include "analyzer/commands/output.h"
#include "reports/export/folded.h"
#include "reports/export/perfetto.h"
#include "reports/export/sql.h"

// The first `traces` words of the command line are the inputs. `query` is used only for CSV.
static enum status write_data(const struct options *options, size_t traces, const char *query,
                              struct error *error) {
  struct loaded_trace trace = {};
  bool done = load_trace(&trace, options->words, traces, options, error);
  const struct source source = {trace.reader, &trace.results};
  if (done && (options->format == AS_PERFETTO || options->format == AS_FOLDED)) {
    FILE *out = output_open(options->output, error);
    bool written = out && (options->format == AS_PERFETTO
                               ? perfetto_write(out, &source, error)
                               : folded_write(out, &trace.results) || FAIL_MEMORY(error));
    done = out && output_close(out, options->output, written, error);
  } else if (done) {
    struct sql_database *database = sql_new(&source, error);
    if (options->format == AS_SQLITE && !options->output) {
      done = database && output_close(stdout, nullptr, sql_stream(database, stdout, error), error);
    } else if (options->format == AS_SQLITE) {
      // SQLite writes the file itself, and needs it to be empty first.
      FILE *emptied = database ? output_open(options->output, error) : nullptr;
      done = emptied && output_close(emptied, options->output, true, error) &&
             sql_save(database, options->output, error);
    } else {
      FILE *out = database && sql_prepare(database, query, error)
                      ? output_open(options->output, error)
                      : nullptr;
      done = out && output_close(out, options->output, sql_print(database, out, error), error);
    }
    sql_free(database);
  }
  load_free(&trace);
  return done ? STATUS_DONE : STATUS_BAD_INPUT;
}

enum status command_export(const struct options *options, struct error *error) {
  return write_data(options, options->word_count, "SELECT * FROM kernels", error);
}

enum status command_sql(const struct options *options, struct error *error) {
  return write_data(options, 1, options->words[1], error);
}
