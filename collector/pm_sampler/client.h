// gpucollect's handle on one PM sampler process.
#ifndef COLLECTOR_PM_SAMPLER_CLIENT_H
#define COLLECTOR_PM_SAMPLER_CLIENT_H

#include "collector/cuda/cupti_copies.h"
#include "collector/protocol/framing.h"

#include <sys/types.h>

struct pm_sampler {
  pid_t pid;
  int socket; // -1 once the process is gone
  struct framing_buffer in;
  struct pm_status_message status;
  int64_t commands_sent;
  bool started;         // its driver and profiler have initialized
  bool has_sampled;     // it has enabled PM sampling, so no other tool holds the counters
  struct error failure; // why it is gone; empty if it is alive or was asked to exit
  // If one copy of CUPTI fails before it has given a sample, a new process tries the next.
  const struct cupti_copies *copies;
  size_t copy;
  struct error first_failure;
  bool is_final; // no other copy is to be tried
};

#define PM_SAMPLER_NONE ((struct pm_sampler){.socket = -1, .status.state = PM_SAMPLER_GONE})

// On failure the sampler is simply gone, with the reason in `failure`.
void pm_sampler_start(struct pm_sampler *sampler, const struct cupti_copies *copies);
// Kills the process, if it is still there, and waits for it.
void pm_sampler_end(struct pm_sampler *sampler);

// Never blocks. A command that cannot be sent is dropped.
void pm_sampler_command(struct pm_sampler *sampler, struct pm_command_message command,
                        const char *uuid);
// Asks it to deliver its remaining samples, disable PM sampling and exit.
void pm_sampler_request_exit(struct pm_sampler *sampler);

// Returns the next sample, or nullptr if none comes within the timeout. It applies any status
// messages on the way, and stops waiting after one.
const struct sample_record *pm_sampler_next(struct pm_sampler *sampler, int64_t timeout_ns);

static inline bool pm_sampler_is_gone(const struct pm_sampler *sampler) {
  return sampler->status.state == PM_SAMPLER_GONE;
}

// True while a command is under way, so that its state is about to change.
static inline bool pm_sampler_is_busy(const struct pm_sampler *sampler) {
  return sampler->status.commands_done != sampler->commands_sent && !pm_sampler_is_gone(sampler);
}

#endif
