// The transitions between the states of a GPU's profiling hardware. Each checks that it is safe, so
// no decision elsewhere can enable two samplers at once.
#ifndef COLLECTOR_SCHEDULER_HARDWARE_H
#define COLLECTOR_SCHEDULER_HARDWARE_H

#include "collector/scheduler/actions.h"
#include "collector/scheduler/state.h"

// One call of scheduler_step.
struct step {
  struct scheduler *scheduler;
  int64_t now_ns;
  struct actions actions;
};

// Asks for the GPU's lock, unless this tick has already. Returns true if a sampler may start.
bool hardware_has_lock(struct step *step);

// The command for a burst that has the full length, if there is room for that.
static inline struct pm_command_message burst_of(int64_t interval_ns, int64_t fewest_samples) {
  return (struct pm_command_message){PM_SAMPLER_BURST, interval_ns, BURST_SAMPLES, fewest_samples};
}

// These do nothing unless they are possible now. A `triggered` burst ends once the GPU is idle.
void hardware_prepare_pm(struct step *step);
void hardware_start_burst(struct step *step, struct pm_command_message burst, bool triggered);
void hardware_stop_burst(struct step *step);

// Starts to disable PM sampling. Returns true once nobody has the hardware.
bool hardware_release_pm(struct step *step);
// Gives a process the hardware for GPU_PC_SAMPLING or GPU_REPLAY, after disabling PM sampling.
// Returns false until that is done.
bool hardware_give(struct step *step, int64_t process, enum gpu_state use);
// Call when the owner has stopped using the hardware.
void hardware_take_back(struct step *step);

static inline bool hardware_is_pc_sampling(const struct scheduler *scheduler, int64_t process) {
  return scheduler->state == GPU_PC_SAMPLING && scheduler->owner == process;
}

#endif
