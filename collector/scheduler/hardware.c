// Changes the hardware's state, and commands the PM sampler.
#include "collector/scheduler/hardware.h"

#include "collector/scheduler/policy.h"

bool hardware_has_lock(struct step *step) {
  step->actions.take_lock |= step->scheduler->lock == LOCK_UNASKED;
  return step->scheduler->lock == LOCK_USABLE;
}

static void command_sampler(struct step *step, struct pm_command_message command) {
  step->actions.commands_sampler = step->scheduler->sampler.busy = true;
  step->actions.pm_command = command;
}

static bool enable_pm(struct step *step, struct pm_command_message command) {
  struct scheduler *scheduler = step->scheduler;
  if (!sampler_takes_commands(scheduler) || scheduler->owner != UNKNOWN || !hardware_has_lock(step))
    return false;
  command_sampler(step, command);
  scheduler->state = GPU_PM_SAMPLING;
  scheduler->wants_pm_prepared = false;
  return true;
}

void hardware_prepare_pm(struct step *step) {
  enable_pm(step, (struct pm_command_message){PM_SAMPLER_PREPARE, policy.usual_interval_ns});
}

void hardware_start_burst(struct step *step, struct pm_command_message burst, bool triggered) {
  if (!enable_pm(step, burst)) return;
  step->scheduler->burst_is_triggered = triggered;
  step->scheduler->bursts_since_pc_slot += burst.most_samples == BURST_SAMPLES;
}

void hardware_stop_burst(struct step *step) {
  if (sampler_is(step->scheduler, PM_SAMPLER_SAMPLING))
    command_sampler(step, (struct pm_command_message){PM_SAMPLER_STOP});
}

bool hardware_release_pm(struct step *step) {
  struct scheduler *scheduler = step->scheduler;
  if (scheduler->state == GPU_PM_SAMPLING && sampler_takes_commands(scheduler)) {
    command_sampler(step, (struct pm_command_message){PM_SAMPLER_RELEASE});
    scheduler->state = GPU_PM_RELEASING;
  }
  return scheduler->state == GPU_IDLE || scheduler->state == GPU_QUIESCING;
}

bool hardware_give(struct step *step, int64_t process, enum gpu_state use) {
  if (!hardware_has_lock(step) || !hardware_release_pm(step)) return false;
  step->scheduler->state = use;
  step->scheduler->owner = process;
  return true;
}

void hardware_take_back(struct step *step) {
  struct scheduler *scheduler = step->scheduler;
  if (scheduler->state == GPU_PC_SAMPLING) {
    scheduler->coverage.pc_slot.end_ns = step->now_ns;
    scheduler->bursts_since_pc_slot = 0;
    scheduler->hold_requested_ns = 0;
  }
  scheduler->state = GPU_IDLE;
  scheduler->owner = UNKNOWN;
}
