// Progress comes as whole lines: redrawing one in place would overwrite the program's own output.
#include "collector/cli/progress.h"

#include "schema/base/escape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void describe(const struct session *session) {
  const struct tables *tables = writer_tables(session->writer);
  size_t kernels = tables->of[TABLE_CONFIGS].count;
  fprintf(stderr, "%" PRId64 " launch%s of %zu kernel%s, %s", session->launches,
          session->launches == 1 ? "" : "es", kernels, kernels == 1 ? "" : "s",
          !session->samples                ? "timeline only"
          : tables->of[TABLE_STALLS].count ? "with counters and stalls"
                                           : "with counters but no stalls");
  if (session->replay.enabled) fprintf(stderr, ", %" PRId64 " replayed", session->replay.replays);
}

void progress_update(const struct session *session, int64_t elapsed_ns) {
  if (tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
  fprintf(stderr, "gpucollect: %" PRId64 " s, ", elapsed_ns / SECOND);
  if (session->launches)
    describe(session);
  else
    fputs("no kernels yet", stderr);
  fputc('\n', stderr);
}

// Quotes the path so that it can be pasted into a shell.
static void print_path(const char *path) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
  const char *quote = path[strspn(path, plain)] ? "'" : "";
  fprintf(stderr, "%s%s", quote, path[0] == '-' ? "./" : "");
  escape_print(stderr, path, "'", "'\\'");
  fputs(quote, stderr);
}

void progress_summary(const struct session *session, const struct output_file *output) {
  const struct tables *tables = writer_tables(session->writer);
  for (size_t id = 0; id < tables->of[TABLE_NOTES].count; id++) {
    const struct note *note = tables_row(tables, TABLE_NOTES, (int64_t)id);
    if (note->topic == NOTE_OTHER) continue;
    fputs("gpucollect: ", stderr);
    escape_print(stderr, note->text, "", "");
    fputc('\n', stderr);
  }
  if (output->earlier[0]) {
    fputs("gpucollect: the earlier trace is now ", stderr);
    print_path(output->earlier);
    fputc('\n', stderr);
  }
  if (!tables->of[TABLE_STREAMS].count) {
    fprintf(stderr, "gpucollect: no GPU work was seen%s\n",
            session->plan.by_calls ? " after a call of cudaProfilerStart"
            : session->plan.from_ns || session->plan.until_ns != INT64_MAX
                ? " in the time to be recorded"
                : "");
    return;
  }
  fputs("gpucollect: recorded ", stderr);
  describe(session);
  fprintf(stderr, "; paused the program for %.2f s. Next: gpuanalyze ",
          (double)session->paused_ns / SECOND);
  print_path(output->path);
  const struct run *run = tables_row(tables, TABLE_RUN, 0);
  if (run->rank != UNKNOWN) fputs(", with the other ranks' traces", stderr);
  fputc('\n', stderr);
}
