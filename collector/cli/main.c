// gpucollect's main function, which sets up and runs one recording.
#include "collector/cli/check.h"
#include "collector/cli/options.h"
#include "collector/cli/output_name.h"
#include "collector/cli/progress.h"
#include "collector/scheduler/policy.h"
#include "collector/session/event_loop.h"
#include "collector/session/settings_server.h"
#include "schema/base/escape.h"
#include "schema/version.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PM_SAMPLER_START_TIMEOUT (60 * SECOND)

static int fail(int status, const char *message) {
  fputs("gpucollect: ", stderr);
  escape_print(stderr, message, "", "");
  fputc('\n', stderr);
  return status;
}

static char *join_arguments(char *const *words) {
  char *text = nullptr;
  size_t size;
  FILE *joined = open_memstream(&text, &size);
  for (; joined && *words; words++) fprintf(joined, "%s%s", *words, words[1] ? " " : "");
  if (joined) fclose(joined);
  return text;
}

static bool open_trace(const struct options *options, const char *path, struct rank_env place,
                       struct session *session, struct error *error) {
  char *arguments = options->record_args ? join_arguments(options->program + 1) : nullptr;
  struct run run = {.title = options->title,
                    .program = basename(options->program[0]),
                    .arguments = arguments,
                    .collector_version = RELEASE_VERSION,
                    .epoch_ns = session->epoch_ns + clock_offset_ns(record_clock, CLOCK_REALTIME),
                    .exit_status = UNKNOWN,
                    .mode = options->mode,
                    .rank = place.rank,
                    .ranks = place.ranks};
  struct error cause;
  session->writer = writer_new(path, &run, &cause);
  free(arguments);
  if (!session->writer) return FAIL(error, "cannot write %s: %s", path, cause.text);
  if (options->timeline_only)
    session_note(
        session, NOTE_COUNTERS,
        "Counters and stalls were not sampled; record without --timeline-only to get them.");
  return true;
}

static void plan(const struct options *options, struct session *session) {
  session->epoch_ns = record_clock_ns();
  session->began_ns = clock_steady_ns();
  session->has_capture_windows =
      options->light || options->profiler_calls || options->delay_ns || options->duration_ns;
  session->plan = WHOLE_RUN;
  session->plan.by_calls = options->profiler_calls;
  if (options->delay_ns) session->plan.from_ns = session->epoch_ns + options->delay_ns;
  if (options->duration_ns)
    session->plan.until_ns = session->epoch_ns + options->delay_ns + options->duration_ns;
}

static bool serve_settings(const struct options *options, const struct session *session,
                           struct settings_server *server, const char *socket_name,
                           struct error *error) {
  struct settings settings = {{.sampling = session->sampling,
                               .deep = options->deep,
                               .light = options->light,
                               .sites = !options->no_sites,
                               .has_capture_windows = session->has_capture_windows,
                               .plan = session->plan,
                               .last_work_timeout_ns = policy.last_work_timeout_ns,
                               .clock = record_clock}};
  const struct cupti_copy *copy = cupti_copies_for_program(session->cupti);
  snprintf(settings.cupti_path, sizeof settings.cupti_path, "%s", copy ? copy->path : "");
  return settings_server_start(server, socket_name, &settings, error);
}

static bool await_sampler(struct pm_sampler *sampler, struct error *error) {
  pm_sampler_next(sampler, PM_SAMPLER_START_TIMEOUT);
  return sampler->started ||
         FAIL(error, "counters are required, but %s",
              sampler->failure.text[0] ? sampler->failure.text : "the sampler did not start");
}

static bool pm_sampling_failed(const struct session *session) {
  for (size_t device = 0; device < session->gpu_count; device++)
    if (session->gpus[device]->sampler.failure.text[0]) return true;
  return !session->samples;
}

// Returns the exit status for a failure of gpucollect itself, or 0.
static int record(const struct options *options, struct settings_server *settings_server,
                  struct event_loop *loop, struct child *child, struct session *session,
                  struct error *error) {
  struct output_file output;
  char path[PATH_MAX];
  struct rank_env place = rank_env_read();
  if (!output_name_expand(options->output, place, path, error) ||
      (options->require_counters && !await_sampler(&session->spare, error)))
    return EXIT_OURS;
  plan(options, session);
  if (!child_set_environment(loop->name, error) ||
      !serve_settings(options, session, settings_server, loop->name, error) ||
      !output_file_claim(&output, path, error))
    return EXIT_OURS;
  int status = open_trace(options, path, place, session, error)
                   ? child_start(child, options->program, error)
                   : EXIT_OURS;
  struct error cause;
  if (status) {
    output_file_undo(&output);
  } else if (!event_loop_run(loop, child, session, &output, &cause)) {
    error_set(error, "%s is incomplete: %s", path, cause.text);
    status = EXIT_OURS;
  } else {
    progress_summary(session, &output);
    if (options->require_counters && pm_sampling_failed(session)) {
      error_set(error, "counters are required, but are missing");
      status = EXIT_OURS;
    }
  }
  writer_free(session->writer);
  output_file_release(&output);
  return status;
}

static int check(void) {
  // If it were ignored, the children's statuses would be lost.
  signal(SIGCHLD, SIG_DFL);
  struct cupti_copies *copies = cupti_copies_find(program_invocation_name);
  int status = copies ? !check_machine(copies) : fail(EXIT_OURS, "out of memory");
  cupti_copies_free(copies);
  return status;
}

// A program without a CUPTI of its own gets one that we found, and records use that copy's clock.
static bool find_cupti(const char *command, struct session *session, struct error *error) {
  session->cupti = cupti_copies_find(command);
  if (!session->cupti) return FAIL_MEMORY(error);
  const struct cupti_copy *copy = cupti_copies_for_program(session->cupti);
  if (copy) record_clock = copy->clock;
  return true;
}

int main(int argc, char **argv) {
  // Whole lines keep our messages apart from the program's.
  setvbuf(stderr, nullptr, _IOLBF, 0);
  escape_prepare();
  struct error error;
  struct options options;
  if (!options_read(&options, argc, argv, &error)) return fail(EXIT_OURS, error.text);
  if (options.answer) return fputs(options.answer, stdout) < 0 || fflush(stdout) ? EXIT_OURS : 0;
  if (options.check) return check();
  struct child child;
  struct event_loop loop;
  struct session session = {.sampling = !options.timeline_only,
                            .purpose = options.twice ? RUN_FOR_COUNTERS : RUN_FOR_BOTH,
                            .spare = PM_SAMPLER_NONE};
  if ((options.deep && !replay_policy_configure(&session.replay, &options.replay, &error)) ||
      !child_prepare(&child, &error) || !find_cupti(options.program[0], &session, &error) ||
      !event_loop_open(&loop, &error)) {
    session_free(&session);
    return fail(EXIT_OURS, error.text);
  }
  if (!getcwd(session.folder, sizeof session.folder)) *session.folder = 0;
  if (session.sampling) pm_sampler_start(&session.spare, session.cupti);
  struct settings_server settings_server = {};
  int status = record(&options, &settings_server, &loop, &child, &session, &error);
  session_free(&session);
  event_loop_close(&loop);
  if (status) fail(status, error.text);
  child_await(&child);
  settings_server_stop(&settings_server);
  // A failure of the program matters more than one of ours.
  child_mirror_signal(&child);
  return child_status(&child) ?: status;
}
