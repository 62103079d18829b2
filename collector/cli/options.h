// gpucollect's command line.
#ifndef COLLECTOR_CLI_OPTIONS_H
#define COLLECTOR_CLI_OPTIONS_H

#include "collector/scheduler/replay_policy.h"

struct options {
  const char *output, *title, *mode;
  struct replay_policy_options replay;
  int64_t delay_ns, duration_ns; // 0 if not given
  int deep, light, twice, timeline_only, no_sites, profiler_calls, require_counters, record_args,
      check;
  const char *answer; // if not nullptr, print this and exit, as for --help
  char **program;
};

bool options_read(struct options *options, int argc, char **argv, struct error *error);

#endif
