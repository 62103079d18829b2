// Reads the options, and refuses those that do not go together.
#include "collector/cli/options.h"

#include "schema/version.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SECONDS 1e6

static const char usage[] =
    "usage: gpucollect [OPTION...] [--] PROGRAM [ARG...]\n"
    "       gpucollect --check\n"
    "Runs a CUDA program once, and records its kernels, counters and stalls.\n\n"
    "  -o, --output FILE     the trace (trace.db); %r, %h and %p stand for rank, host and pid\n"
    "  --light               trace only in short windows, and estimate the totals\n"
    "  --timeline-only       take no counter or stall samples, and never hold a launch\n"
    "  --no-sites            record no host stacks or operators\n"
    "  --twice               run the program a second time, for the stalls of every kernel\n"
    "  --deep                also replay one warm launch of each kernel, for exact counters\n"
    "  --kernel REGEX        with --deep: replay only the kernels whose names match\n"
    "  --deep-first          with --kernel: replay their first launch, which hangs if it waits\n"
    "  --deep-limit SECONDS  with --deep: start no replay after this much of it (120)\n"
    "  --deep-pinned         with --deep: no other thread writes to pinned or managed memory\n"
    "  --deep-no-system-memory\n"
    "                        with --deep: no kernel uses malloc memory or a pool on the host\n"
    "  --delay SECONDS       record nothing until the program has run for this long\n"
    "  --duration SECONDS    then record for this long, and leave the program running\n"
    "  --profiler-calls      record only from cudaProfilerStart to cudaProfilerStop\n"
    "  --require-counters    fail with status 125 if counters cannot be sampled\n"
    "  --title TEXT          the heading of the report\n"
    "  --record-args         store the program's arguments, which may hold secrets\n"
    "  --check               say what this machine allows, and how to enable the rest\n"
    "  --help, --version\n\n"
    "Examples:\n"
    "  gpucollect python train.py && gpuanalyze trace.db\n"
    "  gpucollect --delay 60 --duration 10 ./server\n"
    "  srun gpucollect -o trace.%r.db ./app && gpuanalyze trace.*.db\n";

static bool read_seconds(const char *option, bool may_be_zero, int64_t *ns, struct error *error) {
  char *end;
  double seconds = strtod(optarg, &end);
  if (end != optarg && !*end && seconds >= 0 && seconds <= MOST_SECONDS) {
    *ns = (int64_t)(seconds * SECOND);
    if (*ns || may_be_zero) return true;
  }
  return FAIL(error, "%s takes a number of seconds, %s 0 and up to a million", option,
              may_be_zero ? "from" : "above");
}

static bool take(struct options *options, int option, struct error *error) {
  switch (option) {
  case 0: return true;
  case 'o': options->output = optarg; return true;
  case 'k': options->replay.kernel = optarg; return true;
  case 't': options->title = optarg; return true;
  case 'l': return read_seconds("--deep-limit", false, &options->replay.limit_ns, error);
  case 'y': return read_seconds("--delay", true, &options->delay_ns, error);
  case 'd': return read_seconds("--duration", false, &options->duration_ns, error);
  case 'h': options->answer = usage; return true;
  case 'v': options->answer = "gpucollect " RELEASE_VERSION "\n"; return true;
  default: return FAIL(error, "try gpucollect --help");
  }
}

static bool agree(const struct options *options, struct error *error) {
  const struct replay_policy_options *replay = &options->replay;
  if (options->check) return !*options->program || FAIL(error, "--check runs no program");
  if (!*options->program) return FAIL(error, "no program to run; try gpucollect --help");
  if (!strcmp(options->output, "-"))
    return FAIL(error, "standard output is the program's, so the trace needs a file: -o FILE");
  if (options->deep && options->light)
    return FAIL(error, "--light leaves most launches alone, so --deep cannot go with it");
  if (options->timeline_only && (options->require_counters || options->deep || options->light))
    return FAIL(error, "--timeline-only takes no counters, so none of --deep, --light and "
                       "--require-counters can go with it");
  if (options->twice && (options->timeline_only || options->deep || options->light ||
                         options->profiler_calls || options->delay_ns || options->duration_ns))
    return FAIL(error,
                "--twice samples two whole runs, so none of --timeline-only, --deep, --light, "
                "--delay, --duration and --profiler-calls can go with it");
  if (replay->skips_trial && !replay->kernel)
    return FAIL(error, "--deep-first needs --kernel, to name kernels that wait for nothing");
  return options->deep ||
         !(replay->kernel || replay->limit_ns || replay->despite_pinned ||
           replay->despite_unwatched) ||
         FAIL(error, "--kernel and the options that begin with --deep- need --deep");
}

bool options_read(struct options *options, int argc, char **argv, struct error *error) {
  *options = (struct options){.output = "trace.db"};
  const struct option known[] = {
      {"output", required_argument, nullptr, 'o'},
      {"light", no_argument, &options->light, 1},
      {"timeline-only", no_argument, &options->timeline_only, 1},
      {"no-sites", no_argument, &options->no_sites, 1},
      {"twice", no_argument, &options->twice, 1},
      {"deep", no_argument, &options->deep, 1},
      {"kernel", required_argument, nullptr, 'k'},
      {"deep-limit", required_argument, nullptr, 'l'},
      {"deep-pinned", no_argument, &options->replay.despite_pinned, 1},
      {"deep-first", no_argument, &options->replay.skips_trial, 1},
      {"deep-no-system-memory", no_argument, &options->replay.despite_unwatched, 1},
      {"delay", required_argument, nullptr, 'y'},
      {"duration", required_argument, nullptr, 'd'},
      {"profiler-calls", no_argument, &options->profiler_calls, 1},
      {"require-counters", no_argument, &options->require_counters, 1},
      {"title", required_argument, nullptr, 't'},
      {"record-args", no_argument, &options->record_args, 1},
      {"check", no_argument, &options->check, 1},
      {"help", no_argument, nullptr, 'h'},
      {"version", no_argument, nullptr, 'v'},
      {}};
  for (int option; (option = getopt_long(argc, argv, "+o:h", known, nullptr)) != -1;)
    if (!take(options, option, error)) return false;
  options->program = argv + optind;
  options->mode = options->deep            ? MODE_DEEP
                  : options->light         ? MODE_LIGHT
                  : options->timeline_only ? MODE_TIMELINE_ONLY
                                           : MODE_DEFAULT;
  return options->answer || agree(options, error);
}
