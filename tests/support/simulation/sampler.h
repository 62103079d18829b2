// A simulated PM sampler process.
#ifndef TESTS_SUPPORT_SIMULATION_SAMPLER_H
#define TESTS_SUPPORT_SIMULATION_SAMPLER_H

#include "collector/scheduler/state.h"

// All zeroes is a sampler that is off.
struct simulated_sampler {
  struct sampler_report report;
  bool is_enabled, has_command;
  struct pm_command_message command;
  int64_t due_ns;        // when what it is doing now ends, or 0
  int64_t image_samples; // decoded since the image was cleared
  int64_t new_samples;   // the caller resets this
  int64_t unevaluated_ns, idle_since_ns;
  ARRAY(struct burst) bursts;
};

void sampler_command(struct simulated_sampler *sampler, struct pm_command_message command);
// Does whatever is due by this time.
void sampler_advance(struct simulated_sampler *sampler, int64_t now_ns);

#endif
