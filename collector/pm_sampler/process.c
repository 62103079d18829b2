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
// The slow chores wait until no command has come for this long.
#define CHORES_AFTER (40 * MILLISECOND)
// Samples are evaluated this many at a time, so that a command waits half a millisecond at most.
enum { EVALUATED_AT_ONCE = 8 };

struct pm_sampler_process {
  int socket;
  struct framing_buffer in, out;
  struct pm_sampling sampling;
  struct nvml_throttle throttle;
  struct pm_status_message status;
  bool has_chores;
};

static void report(struct pm_sampler_process *process, enum pm_sampler_state state) {
  process->status.state = state;
  process->status.interval_ns = process->sampling.interval_ns;
  framing_put(&process->out, MESSAGE_PM_STATUS, &process->status, nullptr);
  framing_send(&process->out, process->socket, -1);
}

static bool put_sample(void *context, const struct sample_record *sample) {
  return framing_put(context, MESSAGE_SAMPLE, sample, nullptr);
}

static bool evaluate(struct pm_sampler_process *process, size_t most, struct error *error) {
  struct pm_sampling *sampling = &process->sampling;
  if (!pm_sampling_evaluate(sampling, most, put_sample, &process->out, error)) return false;
  if (sampling->evaluated == sampling->decoded) framing_send(&process->out, process->socket, -1);
  return true;
}

static bool make_room(struct pm_sampler_process *process, int64_t samples, struct error *error) {
  return pm_sampling_room(&process->sampling) >= samples ||
         (evaluate(process, SIZE_MAX, error) && pm_sampling_clear_image(&process->sampling, error));
}

static bool start_burst(struct pm_sampler_process *process, struct pm_command_message command,
                        struct error *error) {
  struct pm_sampling *sampling = &process->sampling;
  if (!make_room(process, command.fewest_samples, error) || !pm_sampling_start(sampling, error))
    return false;
  int64_t length_ns = MIN(command.most_samples, pm_sampling_room(sampling)) * sampling->interval_ns;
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
  if (interval_ns && !evaluate(process, SIZE_MAX, error)) return false;
  process->status.switched.start_ns = record_clock_ns();
  bool switched = interval_ns ? pm_sampling_enable(sampling, interval_ns, error)
                              : pm_sampling_disable(sampling, error);
  process->status.switched.end_ns = record_clock_ns();
  return switched;
}

// `message` is nullptr if a burst has ended by itself.
static bool execute(struct pm_sampler_process *process, const struct message *message,
                    struct error *error) {
  struct pm_sampling *sampling = &process->sampling;
  struct pm_command_message command = {PM_SAMPLER_STOP};
  if (message) command = *(const struct pm_command_message *)message->body;
  bool burst = command.verb == PM_SAMPLER_BURST;
  if (command.verb != PM_SAMPLER_STOP &&
      (!(sampling->metrics.set.host || pm_sampling_attach(sampling, message->text, error)) ||
       !switch_sampling(process, command.interval_ns, error) ||
       (burst && !start_burst(process, command, error))))
    return false;
  process->status.commands_done += message != nullptr;
  process->has_chores = true;
  report(process, burst              ? PM_SAMPLER_SAMPLING
                  : sampling->object ? PM_SAMPLER_READY
                                     : PM_SAMPLER_OFF);
  return true;
}

static void report_throttling(struct pm_sampler_process *process) {
  if (process->status.start_ns)
    nvml_throttle_read(&process->throttle, process->sampling.uuid, &process->status.throttling);
  report(process, process->sampling.object ? PM_SAMPLER_READY : PM_SAMPLER_OFF);
}

// NVML is slow to read, and the image is slow to clear, so both are done while nothing waits.
static bool do_chores(struct pm_sampler_process *process, struct error *error) {
  struct pm_sampling *sampling = &process->sampling;
  if (!process->has_chores) {
    if (!sampling->object) pm_sampling_drop_image(sampling);
    return true;
  }
  process->has_chores = false;
  if (sampling->object && !make_room(process, BURST_SAMPLES, error)) return false;
  report_throttling(process);
  return true;
}

static bool finish(struct pm_sampler_process *process, struct error *error) {
  if (!pm_sampling_disable(&process->sampling, error) || !evaluate(process, SIZE_MAX, error))
    return false;
  process->throttle.too_late = true;
  report_throttling(process);
  return true;
}

// Returns how long to wait for a command before the burst ends, or else before the chores.
static int64_t timeout_ns(const struct pm_sampler_process *process) {
  if (process->status.state == PM_SAMPLER_SAMPLING)
    return MAX(0, process->status.end_ns - clock_steady_ns());
  if (!process->has_chores) return IMAGE_KEPT;
  return process->sampling.object ? CHORES_AFTER : MILLISECOND;
}

static bool serve(struct pm_sampler_process *process, struct error *error) {
  report(process, PM_SAMPLER_OFF);
  for (bool working = true; working;) {
    bool sampling = process->status.state == PM_SAMPLER_SAMPLING,
         has_samples = process->sampling.evaluated < process->sampling.decoded;
    int64_t left_ns = timeout_ns(process);
    struct message message;
    enum framing_status status =
        framing_await(&process->in, process->socket, &message, has_samples ? 0 : left_ns);
    if (status == FRAMING_LATER && has_samples && left_ns)
      working = evaluate(process, EVALUATED_AT_ONCE, error);
    else if (status == FRAMING_LATER && !sampling)
      working = do_chores(process, error);
    else if (sampling && !end_burst(process, error))
      return false;
    else if (status == FRAMING_BROKEN)
      return finish(process, error);
    else
      working = execute(process, status == FRAMING_DONE ? &message : nullptr, error);
  }
  return false;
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
