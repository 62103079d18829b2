// gpuanalyze: runs one command, and turns its outcome into a message and a status.
#include "analyzer/commands/commands.h"
#include "analyzer/commands/output.h"
#include "schema/base/escape.h"
#include "schema/version.h"

#include <malloc.h>
#include <sqlite3.h>

static enum status run(const struct options *options, struct error *error) {
  switch (options->command) {
  case COMMAND_REPORT: return command_report(options, error);
  case COMMAND_DIFF: return command_diff(options, error);
  case COMMAND_EXPORT: return command_export(options, error);
  case COMMAND_SQL: return command_sql(options, error);
  default:
    fputs(options->command == COMMAND_HELP ? options_usage : "gpuanalyze " RELEASE_VERSION "\n",
          stdout);
    return output_close(stdout, nullptr, true, error) ? STATUS_DONE : STATUS_BAD_INPUT;
  }
}

// SQLite reports some failed allocations only to its log. Its caller would just see a missing table
// or text, so they are recorded here and fail the command at its end.
static void on_sqlite_event(void *, int status, const char *) {
  if (status == SQLITE_NOMEM) error_note_oom();
}

int main(int argc, char **argv) {
  // By default malloc returns each trace chunk's buffers to the operating system, and the next
  // chunk pays for page faults on new ones.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  escape_prepare();
  sqlite3_config(SQLITE_CONFIG_LOG, on_sqlite_event, nullptr);
  struct options options;
  struct error error;
  enum status status =
      options_read(argc, argv, &options, &error) && output_spares_inputs(&options, &error)
          ? run(&options, &error)
          : STATUS_BAD_INPUT;
  if (error_had_oom()) {
    error_set(&error, "out of memory");
    status = STATUS_BAD_INPUT;
  }
  if (status != STATUS_DONE) {
    fputs("gpuanalyze: ", stderr);
    escape_print(stderr, error.text, "", "");
    fputc('\n', stderr);
  }
  return status;
}
