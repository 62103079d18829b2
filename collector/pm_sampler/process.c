// Executes commands, ends each burst on time, and reports every change of state.
#include "collector/pm_sampler/process.h"

#include "collector/pm_sampler/nvml_throttle.h"
#include "collector/pm_sampler/pm_sampling.h"
#include "collector/protocol/framing.h"
#include "collector/protocol/record_clock.h"

#include <stdlib.h>

// An idle sampler frees its image after this long. That outlasts a PC sampling slot, at the end of
// which a launch may be waiting for a burst.
#define IMAGE_KEPT (3 * SECOND)

struct pm_sampler_process {
  int socket;
  struct framing_buffer in, out;
  struct pm_sampling sampling;
  struct nvml_throttle throttle;
  struct pm_status_message status;
};

static void report(struct pm_sampler_process *process, enum pm_sampler_state state) {
  process->status.state = state;
  process->status.interval_ns = process->sampling.interval_ns;
  framing_put(&process->out, MESSAGE_PM_STATUS, &process->status, NULL);
  framing_send(&process->out, process->socket, -1);
}

static bool put_sample(void *context, const struct sample_record *sample) {
  return framing_put(context, MESSAGE_SAMPLE, sample, NULL);
}

static bool start_burst(struct pm_sampler_process *process, struct error *error) {
  if (!pm_sampling_start(&process->sampling, error)) return false;
  int64_t length_ns = BURST_SAMPLES * process->sampling.interval_ns;
  process->status.start_ns = clock_steady_ns();
  process->status.end_ns = process->status.start_ns + length_ns;
  // The first sample is discarded, so the launch that waits for this burst must come after it.
  clock_sleep(2 * process->sampling.interval_ns);
  return true;
}

static bool end_burst(struct pm_sampler_process *process, struct error *error) {
  bool lost;
  process->status.end_ns = MIN(process->status.end_ns, clock_steady_ns());
  if (!pm_sampling_stop(&process->sampling, error)) return false;
  report(process, PM_SAMPLER_DECODING);
  if (!pm_sampling_decode(&process->sampling, &lost, error)) return false;
  process->status.bursts_lost += lost;
  return true;
}

// Enables PM sampling at an interval, or disables it if the interval is 0.
static bool switch_sampling(struct pm_sampler_process *process, int64_t interval_ns,
                            struct error *error) {
  struct pm_sampling *sampling = &process->sampling;
  if (interval_ns == (sampling->object ? sampling->interval_ns : 0)) return true;
  process->status.switched.start_ns = record_clock_ns();
  bool switched = interval_ns ? pm_sampling_enable(sampling, interval_ns, error)
                              : pm_sampling_disable(sampling, error);
  process->status.switched.end_ns = record_clock_ns();
  return switched;
}

// `message` is NULL if no command came. Evaluating samples is slow, so a release is done first.
static bool execute(struct pm_sampler_process *process, const struct message *message,
                    struct error *error) {
  struct pm_sampling *sampling = &process->sampling;
  const struct pm_command_message *command = message ? message->body : NULL;
  if (command && command->verb == PM_SAMPLER_RELEASE) {
    if (!switch_sampling(process, 0, error)) return false;
    process->status.commands_done++;
    report(process, PM_SAMPLER_OFF);
    command = NULL;
  }
  if (!pm_sampling_evaluate(sampling, put_sample, &process->out, error)) return false;
  // NVML is slow, so it is read only when no command is waiting.
  if (!command && sampling->metrics.set.host)
    nvml_throttle_read(&process->throttle, sampling->uuid, &process->status.throttling);
  bool burst = command && command->verb == PM_SAMPLER_BURST;
  if (command && command->verb != PM_SAMPLER_STOP) {
    framing_send(&process->out, process->socket, -1);
    if (!(sampling->metrics.set.host || pm_sampling_attach(sampling, message->text, error)) ||
        !switch_sampling(process, command->interval_ns, error) ||
        (burst && !start_burst(process, error)))
      return false;
  }
  process->status.commands_done += command != NULL;
  report(process, burst              ? PM_SAMPLER_SAMPLING
                  : sampling->object ? PM_SAMPLER_READY
                                     : PM_SAMPLER_OFF);
  return true;
}

static bool serve(struct pm_sampler_process *process, struct error *error) {
  report(process, PM_SAMPLER_OFF);
  for (enum framing_status status = FRAMING_DONE; status != FRAMING_BROKEN;) {
    struct message message;
    bool sampling = process->status.state == PM_SAMPLER_SAMPLING;
    status =
        framing_await(&process->in, process->socket, &message,
                      sampling ? MAX(0, process->status.end_ns - clock_steady_ns()) : IMAGE_KEPT);
    if (!sampling && status == FRAMING_LATER) {
      if (!process->sampling.object) pm_sampling_drop_image(&process->sampling);
      continue;
    }
    if (sampling && !end_burst(process, error)) return false;
    if (status == FRAMING_LATER) status = framing_await(&process->in, process->socket, &message, 0);
    if (status == FRAMING_BROKEN && !pm_sampling_disable(&process->sampling, error)) return false;
    process->throttle.too_late = status == FRAMING_BROKEN;
    if (!execute(process, status == FRAMING_DONE ? &message : NULL, error)) return false;
  }
  return true;
}

void pm_sampler_process_run(int socket, const char *cupti_path) {
  struct pm_sampler_process *process = calloc(1, sizeof *process);
  struct error error;
  if (!process) return;
  process->socket = socket;
  if (!pm_sampling_initialize(cupti_path, &error) || !serve(process, &error)) {
    framing_put(&process->out, MESSAGE_PM_FAILURE,
                &(struct pm_failure_message){cupti_in_use.denied}, error.text);
    framing_send(&process->out, socket, -1);
  }
  pm_sampling_free(&process->sampling);
  framing_free(&process->in);
  framing_free(&process->out);
  free(process);
}
