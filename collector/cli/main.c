// gpucollect: runs one recording.
#include "collector/cli/check.h"
#include "collector/cli/options.h"
#include "collector/cli/output_name.h"
#include "collector/cli/progress.h"
#include "collector/session/event_loop.h"
#include "schema/base/escape.h"
#include "schema/version.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLER_START_PATIENCE (60 * SECOND)

static int fail(int status, const char *message) {
  fputs("gpucollect: ", stderr);
  escape_print(stderr, message, "", "");
  fputc('\n', stderr);
  return status;
}

static char *join_arguments(char *const *words) {
  char *text = NULL;
  size_t size;
  FILE *joined = open_memstream(&text, &size);
  for (; joined && *words; words++) fprintf(joined, "%s%s", *words, words[1] ? " " : "");
  if (joined) fclose(joined);
  return text;
}

static bool open_trace(const struct options *options, const char *path, struct place place,
                       struct recording *recording, struct error *error) {
  char *arguments = options->record_args ? join_arguments(options->program + 1) : NULL;
  struct run run = {.title = options->title,
                    .program = basename(options->program[0]),
                    .arguments = arguments,
                    .collector_version = RELEASE_VERSION,
                    .epoch_ns =
                        recording->epoch_ns + clock_offset_ns(clock_of_records, CLOCK_REALTIME),
                    .exit_status = UNKNOWN,
                    .mode = options->mode,
                    .rank = place.rank,
                    .ranks = place.ranks};
  struct error cause;
  recording->writer = writer_new(path, &run, &cause);
  free(arguments);
  if (!recording->writer) return FAIL(error, "cannot write %s: %s", path, cause.text);
  if (options->timeline_only)
    recording_note(
        recording, NOTE_COUNTERS,
        "Counters and stalls were not sampled; record without --timeline-only to get them.");
  return true;
}

static void plan(const struct options *options, struct recording *recording) {
  recording->epoch_ns = clock_record_ns();
  recording->began_ns = clock_steady_ns();
  recording->has_windows =
      options->light || options->profiler_calls || options->delay_ns || options->duration_ns;
  recording->plan = WHOLE_RUN;
  recording->plan.by_calls = options->profiler_calls;
  if (options->delay_ns) recording->plan.from_ns = recording->epoch_ns + options->delay_ns;
  if (options->duration_ns)
    recording->plan.until_ns = recording->epoch_ns + options->delay_ns + options->duration_ns;
}

static bool await_sampler(struct sampler *sampler, struct error *error) {
  sampler_next(sampler, SAMPLER_START_PATIENCE);
  return sampler->started ||
         FAIL(error, "counters are required, but %s",
              sampler->failure.text[0] ? sampler->failure.text : "the sampler did not start");
}

static bool counters_failed(const struct recording *recording) {
  for (size_t device = 0; device < recording->gpu_count; device++)
    if (recording->gpus[device]->sampler.failure.text[0]) return true;
  return !recording->samples;
}

// Returns the status of our own failure, or 0.
static int record(const struct options *options, struct server *server, struct program *program,
                  struct recording *recording, struct error *error) {
  struct output output;
  char path[PATH_MAX];
  struct place place = rank_find();
  if (!naming_expand(options->output, place, path, error) ||
      (options->require_counters && !await_sampler(&recording->spare, error)))
    return EXIT_OURS;
  plan(options, recording);
  if (!program_set_environment(server->name, options->mode,
                               recording->has_windows ? &recording->plan : NULL, error) ||
      !output_claim(&output, path, error))
    return EXIT_OURS;
  int status = open_trace(options, path, place, recording, error)
                   ? program_start(program, options->program, error)
                   : EXIT_OURS;
  struct error cause;
  if (status) {
    output_undo(&output);
  } else if (!server_run(server, program, recording, &output, &cause)) {
    error_set(error, "%s is incomplete: %s", path, cause.text);
    status = EXIT_OURS;
  } else {
    summary_final(recording, &output);
    if (options->require_counters && counters_failed(recording)) {
      error_set(error, "counters are required, but are missing");
      status = EXIT_OURS;
    }
  }
  writer_free(recording->writer);
  output_release(&output);
  return status;
}

static int check(void) {
  signal(SIGCHLD, SIG_DFL); // Were it ignored, the children's statuses would be lost.
  struct cupti_copies *copies = cupti_copies_find(program_invocation_name);
  int status = copies ? !check_machine(copies) : fail(EXIT_OURS, "out of memory");
  cupti_copies_free(copies);
  return status;
}

// A program that brings no CUPTI gets one of ours. Records are stamped by that copy's clock.
static bool find_cupti(const char *command, struct recording *recording, struct error *error) {
  recording->cupti = cupti_copies_find(command);
  if (!recording->cupti) return FAIL_MEMORY(error);
  const struct cupti_copy *copy = cupti_copies_for_program(recording->cupti);
  return (clock_choose(copy ? copy->clock : CLOCK_REALTIME) &&
          (!copy || !setenv(ENV_CUPTI, copy->path, 1))) ||
         FAIL_MEMORY(error);
}

int main(int argc, char **argv) {
  // Whole lines keep our messages apart from the program's.
  setvbuf(stderr, NULL, _IOLBF, 0);
  escape_prepare();
  struct error error;
  struct options options;
  if (!options_read(&options, argc, argv, &error)) return fail(EXIT_OURS, error.text);
  if (options.answer) return fputs(options.answer, stdout) < 0 || fflush(stdout) ? EXIT_OURS : 0;
  if (options.check) return check();
  struct program program;
  struct server server;
  struct recording recording = {.sampling = !options.timeline_only, .spare = SAMPLER_NONE};
  if ((options.deep && !deep_configure(&recording.deep, &options.replay, &error)) ||
      !program_prepare(&program, &error) || !find_cupti(options.program[0], &recording, &error) ||
      !server_open(&server, &error)) {
    recording_free(&recording);
    return fail(EXIT_OURS, error.text);
  }
  if (recording.sampling) sampler_start(&recording.spare, recording.cupti);
  int status = record(&options, &server, &program, &recording, &error);
  recording_free(&recording);
  server_close(&server);
  if (status) fail(status, error.text);
  program_await(&program);
  // A failure of the program matters more than one of ours.
  program_mirror_signal(&program);
  return program_status(&program) ?: status;
}
