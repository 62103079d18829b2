// Follows collector/pm_sampler/process.c, with a measured cost for each call to CUPTI.
#include "tests/support/simulation/sampler.h"

#include <stdlib.h>

#define ENABLE (190 * MILLISECOND)
#define DISABLE (45 * MILLISECOND)
#define CLEAR (70 * MILLISECOND)
#define START (800 * MICROSECOND)
#define STOP_AND_DECODE (5 * MILLISECOND)
#define DECODE_SAMPLE (65 * MICROSECOND)
#define EVALUATE_SAMPLE (59 * MICROSECOND)
#define CHORES_AFTER (40 * MILLISECOND)
enum { IMAGE_SAMPLES = BURST_SAMPLES + 250 };

void sampler_command(struct simulated_sampler *sampler, struct pm_command_message command) {
  if (sampler->has_command) abort();
  sampler->has_command = sampler->report.busy = true;
  sampler->command = command;
}

static void end_burst(struct simulated_sampler *sampler, int64_t now_ns) {
  struct pm_status_message *status = &sampler->report.status;
  status->end_ns = MIN(status->end_ns, now_ns);
  status->state = PM_SAMPLER_DECODING;
  int64_t samples = (status->end_ns - status->start_ns) / status->interval_ns;
  if (!ARRAY_PUSH(&sampler->bursts,
                  (struct burst){status->start_ns, status->end_ns, status->interval_ns}))
    abort();
  sampler->image_samples += samples;
  sampler->new_samples += samples;
  sampler->unevaluated_ns += samples * EVALUATE_SAMPLE;
  sampler->due_ns = now_ns + STOP_AND_DECODE + samples * DECODE_SAMPLE;
}

// Samples are evaluated while the sampler is idle, and the image is cleared some time after that.
static void catch_up(struct simulated_sampler *sampler, int64_t now_ns) {
  int64_t idle_ns = now_ns - sampler->idle_since_ns;
  if (idle_ns >= sampler->unevaluated_ns + CHORES_AFTER + CLEAR) sampler->image_samples = 0;
  sampler->unevaluated_ns = MAX(0, sampler->unevaluated_ns - idle_ns);
}

static int64_t begin_command(struct simulated_sampler *sampler) {
  struct pm_command_message command = sampler->command;
  if (command.verb == PM_SAMPLER_STOP) return 1;
  if (command.verb == PM_SAMPLER_RELEASE) return sampler->is_enabled ? DISABLE : 1;
  bool switches = !sampler->is_enabled || command.interval_ns != sampler->report.status.interval_ns;
  int64_t cost_ns = switches ? ENABLE + (sampler->is_enabled ? DISABLE : 0)
                    : sampler->image_samples + command.fewest_samples > IMAGE_SAMPLES ? CLEAR
                                                                                      : 0;
  if (cost_ns) {
    cost_ns += sampler->unevaluated_ns;
    sampler->image_samples = sampler->unevaluated_ns = 0;
  }
  sampler->is_enabled = true;
  return cost_ns + START;
}

static void end_command(struct simulated_sampler *sampler, int64_t now_ns) {
  struct pm_status_message *status = &sampler->report.status;
  struct pm_command_message command = sampler->command;
  sampler->has_command = sampler->report.busy = false;
  sampler->is_enabled &= command.verb != PM_SAMPLER_RELEASE;
  sampler->report.has_sampled |= sampler->is_enabled;
  status->interval_ns = command.interval_ns ?: status->interval_ns;
  status->state = sampler->is_enabled ? PM_SAMPLER_READY : PM_SAMPLER_OFF;
  if (command.verb != PM_SAMPLER_BURST) return;
  status->state = PM_SAMPLER_SAMPLING;
  status->start_ns = now_ns;
  status->end_ns = now_ns + MIN(command.most_samples, IMAGE_SAMPLES - sampler->image_samples) *
                                command.interval_ns;
}

void sampler_advance(struct simulated_sampler *sampler, int64_t now_ns) {
  struct pm_status_message *status = &sampler->report.status;
  if (sampler->due_ns && now_ns >= sampler->due_ns) {
    sampler->due_ns = 0;
    sampler->idle_since_ns = now_ns;
    if (status->state == PM_SAMPLER_DECODING)
      status->state = PM_SAMPLER_READY;
    else
      end_command(sampler, now_ns);
  }
  if (sampler->due_ns) return;
  if (status->state == PM_SAMPLER_SAMPLING) {
    if (sampler->has_command || now_ns >= status->end_ns) end_burst(sampler, now_ns);
  } else if (sampler->has_command) {
    catch_up(sampler, now_ns);
    sampler->due_ns = now_ns + begin_command(sampler);
  }
}
