// The launcher's handle on one sampler process.
#ifndef COLLECTOR_PM_SAMPLER_CLIENT_H
#define COLLECTOR_PM_SAMPLER_CLIENT_H

#include "collector/cuda/cupti_copies.h"
#include "collector/protocol/framing.h"

#include <sys/types.h>

struct sampler {
  pid_t pid;
  int socket; // -1 once the process is gone
  struct wire in;
  struct status_message status;
  int64_t commands_sent;
  bool started;         // its driver and profiler have come up
  bool has_sampled;     // it has held the counters, which shows that nobody else does
  struct error failure; // why it is gone; empty if it is not, or was dismissed
  // If one copy of CUPTI fails before it has given a sample, a new process tries the next.
  const struct cupti_copies *copies;
  size_t copy;
  struct error first_failure;
  bool is_final; // no other copy is to be tried
};

#define SAMPLER_NONE ((struct sampler){.socket = -1, .status.state = SAMPLER_GONE})

// On failure the sampler is simply gone, with the reason in `failure`.
void sampler_start(struct sampler *sampler, const struct cupti_copies *copies);
// Kills the process, if it is still there, and waits for it.
void sampler_end(struct sampler *sampler);

void sampler_command(struct sampler *sampler, enum sampler_verb verb, int64_t interval_ns,
                     const char *uuid);
// Asks it to deliver what it has, give up the counters and exit.
void sampler_dismiss(struct sampler *sampler);

// Takes in status until a sample turns up. NULL if none has within the patience.
const struct sample_record *sampler_next(struct sampler *sampler, int64_t patience_ns);

// Whether it is in this state, with no command under way that would change that.
static inline bool sampler_is(const struct sampler *sampler, enum sampler_state state) {
  return sampler->status.state == state &&
         (state == SAMPLER_GONE || sampler->status.commands_done == sampler->commands_sent);
}

static inline bool sampler_takes_commands(const struct sampler *sampler) {
  return sampler->status.commands_done == sampler->commands_sent &&
         sampler->status.state != SAMPLER_GONE;
}

#endif
