// Obeys commands, ends each burst on time, and reports every change of state.
#include "collector/pm_sampler/process.h"

#include "collector/pm_sampler/nvml_throttle.h"
#include "collector/pm_sampler/pm_sampling.h"
#include "collector/protocol/framing.h"
#include "collector/protocol/record_clock.h"

#include <stdlib.h>

// Longer than a stall turn, after which a launch may be waiting for the counters.
#define IMAGE_KEPT (3 * SECOND)

struct service {
  int socket;
  struct wire in, out;
  struct counters counters;
  struct throttle throttle;
  struct status_message status;
};

static void report(struct service *service, enum sampler_state state) {
  service->status.state = state;
  service->status.interval_ns = service->counters.interval_ns;
  wire_put(&service->out, MESSAGE_STATUS, &service->status, NULL);
  wire_send(&service->out, service->socket, -1);
}

static bool put_sample(void *context, const struct sample_record *sample) {
  return wire_put(context, MESSAGE_SAMPLE, sample, NULL);
}

static bool start_burst(struct service *service, struct error *error) {
  if (!counters_start(&service->counters, error)) return false;
  int64_t length_ns = BURST_SAMPLES * service->counters.interval_ns;
  service->status.start_ns = clock_steady_ns();
  service->status.end_ns = service->status.start_ns + length_ns;
  // The first sample is thrown away, so the kernel that the burst is for must not fall in it.
  clock_sleep(2 * service->counters.interval_ns);
  return true;
}

static bool end_burst(struct service *service, struct error *error) {
  bool lost;
  service->status.end_ns = MIN(service->status.end_ns, clock_steady_ns());
  if (!counters_stop(&service->counters, error)) return false;
  report(service, SAMPLER_DECODING);
  if (!counters_decode(&service->counters, &lost, error)) return false;
  service->status.bursts_lost += lost;
  return true;
}

// Turns the counters on at an interval, or off at 0.
static bool switch_counters(struct service *service, int64_t interval_ns, struct error *error) {
  struct counters *counters = &service->counters;
  if (interval_ns == (counters->object ? counters->interval_ns : 0)) return true;
  service->status.switched.start_ns = clock_record_ns();
  bool switched = interval_ns ? counters_enable(counters, interval_ns, error)
                              : counters_disable(counters, error);
  service->status.switched.end_ns = clock_record_ns();
  return switched;
}

// `command` is NULL if none came. Evaluating is slow, so a release goes before it.
static bool obey(struct service *service, const struct message *command, struct error *error) {
  struct counters *counters = &service->counters;
  const struct command_message *order = command ? command->body : NULL;
  if (order && order->verb == SAMPLER_RELEASE) {
    if (!switch_counters(service, 0, error)) return false;
    service->status.commands_done++;
    report(service, SAMPLER_OFF);
    order = NULL;
  }
  if (!counters_evaluate(counters, put_sample, &service->out, error)) return false;
  // Only when nobody is waiting.
  if (!order && counters->metrics.set.host)
    throttle_read(&service->throttle, counters->uuid, &service->status.throttling);
  bool burst = order && order->verb == SAMPLER_BURST;
  if (order && order->verb != SAMPLER_STOP) {
    wire_send(&service->out, service->socket, -1);
    if (!(counters->metrics.set.host || counters_attach(counters, command->text, error)) ||
        !switch_counters(service, order->interval_ns, error) ||
        (burst && !start_burst(service, error)))
      return false;
  }
  service->status.commands_done += order != NULL;
  report(service, burst ? SAMPLER_SAMPLING : counters->object ? SAMPLER_READY : SAMPLER_OFF);
  return true;
}

static enum wire_status await_command(struct service *service, struct message *command,
                                      int64_t patience_ns) {
  enum wire_status status;
  while ((status = wire_next(&service->in, command)) == WIRE_LATER &&
         (status = wire_receive(&service->in, service->socket, patience_ns)) == WIRE_DONE)
    continue;
  return status;
}

static bool serve(struct service *service, struct error *error) {
  report(service, SAMPLER_OFF);
  for (enum wire_status status = WIRE_DONE; status != WIRE_BROKEN;) {
    struct message command;
    bool sampling = service->status.state == SAMPLER_SAMPLING;
    status =
        await_command(service, &command,
                      sampling ? MAX(0, service->status.end_ns - clock_steady_ns()) : IMAGE_KEPT);
    if (!sampling && status == WIRE_LATER) {
      if (!service->counters.object) counters_drop_image(&service->counters);
      continue;
    }
    if (sampling && !end_burst(service, error)) return false;
    if (status == WIRE_LATER) status = await_command(service, &command, 0);
    if (status == WIRE_BROKEN && !counters_disable(&service->counters, error)) return false;
    service->throttle.too_late = status == WIRE_BROKEN;
    if (!obey(service, status == WIRE_DONE ? &command : NULL, error)) return false;
  }
  return true;
}

void service_run(int socket, const char *cupti_path) {
  struct service *service = calloc(1, sizeof *service);
  struct error error;
  if (!service) return;
  service->socket = socket;
  if (!counters_initialize(cupti_path, &error) || !serve(service, &error)) {
    wire_put(&service->out, MESSAGE_FAILURE, &(struct failure_message){cupti_in_use.denied},
             error.text);
    wire_send(&service->out, socket, -1);
  }
  counters_free(&service->counters);
  wire_free(&service->in);
  wire_free(&service->out);
  free(service);
}
