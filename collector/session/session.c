// Adds devices, records and notes to the trace, and stores what the PM samplers deliver.
#include "collector/session/session.h"

#include "schema/launch_class.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLER_EXIT_TIMEOUT (5 * SECOND)
#define NOTEWORTHY_SHARE 0.05
enum { MAX_NOTES = 1000 };

void session_free(struct session *session) {
  pm_sampler_end(&session->spare);
  replay_policy_free(&session->replay);
  source_lines_free(&session->sources);
  native_frames_free(&session->native);
  cupti_copies_free(session->cupti);
  for (size_t device = 0; device < session->gpu_count; device++) gpu_free(session->gpus[device]);
  session->gpu_count = 0;
}

int64_t session_device(struct session *session, const struct device *device) {
  for (size_t id = 0; id < session->gpu_count; id++)
    if (!strcmp(session->gpus[id]->uuid, device->uuid)) return (int64_t)id;
  if (session->gpu_count == MAX_DEVICES || is_second_run(session)) return UNKNOWN;
  if (session->sampling && session->spare.socket < 0 && session->gpu_count)
    pm_sampler_start(&session->spare, session->cupti);
  struct gpu *gpu = gpu_new(device, &session->spare, session->purpose, session->began_ns);
  if (!gpu) return UNKNOWN;
  session->spare = PM_SAMPLER_NONE;
  int64_t id = writer_append(session->writer, TABLE_DEVICES, device);
  if (id == UNKNOWN)
    gpu_free(gpu);
  else
    session->gpus[session->gpu_count++] = gpu;
  return id;
}

void session_offer_cupti(struct session *session, const char *path, int64_t version) {
  if (!session->cupti || !cupti_copies_add(session->cupti, path, version) || !session->sampling ||
      session->gpu_count)
    return;
  pm_sampler_end(&session->spare);
  pm_sampler_start(&session->spare, session->cupti);
}

void session_partition(struct session *session, int64_t device, enum partition partition) {
  struct pm_sampler *sampler = &session->gpus[device]->sampler;
  if (partition == WHOLE_GPU) return;
  if (partition == PARTITION_GREEN)
    ((struct device *)writer_edit(session->writer, TABLE_DEVICES, device))->sm_count = UNKNOWN;
  if (sampler->socket >= 0 || partition == PARTITION_GREEN)
    error_set(&sampler->failure, "%s", partition_problem(partition));
  pm_sampler_end(sampler);
  gpu_sampler_changed(session->gpus[device], 0);
}

bool session_add(struct session *session, enum record_kind kind, void *record) {
  int64_t *times = record;
  if (MIN(times[0], times[1]) < session->epoch_ns) return false;
  times[0] -= session->epoch_ns;
  times[1] -= session->epoch_ns;
  return writer_record(session->writer, kind, record);
}

static void tell_of_kernel(struct session *session, const struct launch_config *launch_config,
                           const struct kernel_message *message) {
  const struct config *config = &launch_config->config;
  struct gpu *gpu = session->gpus[config->device];
  int64_t offset_ns = session->steady_offset_ns;
  struct ended_kernel kernel = {{message->start_ns + offset_ns, message->end_ns + offset_ns},
                                message->correlation,
                                config->name,
                                launch_config->class_hash,
                                MIN(config_blocks(config), MAX(gpu->sm_count, 1)),
                                launch_config->in_graph};
  gpu_tell(gpu, &(struct scheduler_event){ON_KERNEL, launch_config->process, .kernel = kernel},
           kernel.span.end_ns);
}

void session_kernel(struct session *session, struct launch_config *launch_config,
                    const struct kernel_message *message) {
  if (launch_config->config_id == UNKNOWN) {
    launch_config->config_id = writer_intern(session->writer, TABLE_CONFIGS, &launch_config->config,
                                             offsetof(struct config, launches));
    launch_config->class_hash = launch_class(&launch_config->config);
  }
  if (launch_config->config_id == UNKNOWN) {
    session->unusable++;
    return;
  }
  struct kernel_record kernel = {message->start_ns,        message->end_ns,
                                 launch_config->config_id, launch_config->stream,
                                 message->correlation,     message->site};
  session->launches++;
  if (!session_add(session, RECORD_KERNEL, &kernel)) {
    struct config *totals = writer_edit(session->writer, TABLE_CONFIGS, kernel.config);
    totals->launches++;
    totals->untimed_launches++;
  } else if (session->sampling) {
    tell_of_kernel(session, launch_config, message);
  }
}

void session_note(struct session *session, enum note_topic topic, const char *format, ...) {
  char text[2 * sizeof(struct error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);

  size_t count = writer_tables(session->writer)->of[TABLE_NOTES].count;
  if (count < MAX_NOTES)
    writer_note(session->writer, topic, text);
  else if (topic == NOTE_LOST)
    writer_note(session->writer, topic, "More was lost, but there were too many notes to keep.");
}

static void read_sampler(struct session *session, size_t device, int64_t timeout_ns) {
  struct gpu *gpu = session->gpus[device];
  int64_t count = 0;
  for (const struct sample_record *next; (next = pm_sampler_next(&gpu->sampler, timeout_ns));
       count++) {
    struct sample_record sample = *next;
    sample.device = (int64_t)device;
    if (session->samples < TRACE_MAX_SAMPLES)
      session->samples += session_add(session, RECORD_SAMPLE, &sample);
    else
      session_note(session, NOTE_COUNTERS, "Counter samples past the limit of %d were left out.",
                   TRACE_MAX_SAMPLES);
  }
  struct span switched = gpu->sampler.status.switched;
  bool is_in_trace = !is_second_run(session);
  if (is_in_trace && switched.end_ns != gpu->switched_ns)
    session_add(session, RECORD_SWITCH,
                &(struct switch_record){switched.start_ns, switched.end_ns, (int64_t)device});
  gpu->switched_ns = switched.end_ns;
  gpu_sampler_changed(gpu, count);
  const struct throttling *throttling = &gpu->sampler.status.throttling;
  const struct device *stored =
      tables_row(writer_tables(session->writer), TABLE_DEVICES, (int64_t)device);
  if (is_in_trace && throttling->watched_ns > MAX(stored->watched_ns, 0)) {
    struct device *edited = writer_edit(session->writer, TABLE_DEVICES, (int64_t)device);
    edited->watched_ns = throttling->watched_ns;
    edited->power_throttled_ns = throttling->power_ns;
    edited->heat_throttled_ns = throttling->heat_ns;
  }
  if (gpu->sampler.failure.text[0])
    session_note(session, NOTE_COUNTERS, "Counters and stalls are missing%s: %s.",
                 gpu->scheduler.samples_taken ? " from part of the run" : "",
                 gpu->sampler.failure.text);
}

void session_tell_all(struct session *session, const struct scheduler_event *event) {
  for (size_t device = 0; device < session->gpu_count; device++)
    gpu_tell(session->gpus[device], event, clock_steady_ns());
}

void session_read_sampler(struct session *session, size_t device) {
  read_sampler(session, device, 0);
}

void session_finish_samplers(struct session *session) {
  for (size_t device = 0; device < session->gpu_count; device++) {
    read_sampler(session, device, 0);
    pm_sampler_request_exit(&session->gpus[device]->sampler);
  }
  struct deadline deadline = deadline_after(SAMPLER_EXIT_TIMEOUT);
  for (size_t device = 0; device < session->gpu_count; device++) {
    const struct gpu *gpu = session->gpus[device];
    while (gpu->sampler.socket >= 0 && !deadline_passed(deadline))
      read_sampler(session, device, SAMPLER_EXIT_TIMEOUT / 50);
    if (gpu->sampler.socket >= 0)
      session_note(session, NOTE_COUNTERS,
                   "The counter sampler hung, and its last samples are missing.");
    if (gpu->scheduler.bursts_lost)
      session_note(session, NOTE_OTHER,
                   "The counter sampler overflowed, and lost %" PRId64 " of its bursts.",
                   gpu->scheduler.bursts_lost);
    if (gpu->lock.refused_ns)
      session_note(
          session, NOTE_COUNTERS,
          "Another gpucollect used the same GPU, and had its counters for part of the run.");
    if (session->purpose != RUN_FOR_BOTH || gpu->scheduler.pc_sampling_broken) continue;
    if (gpu->sampler.has_sampled &&
        gpu->scheduler.coverage.unnamed_ns > NOTEWORTHY_SHARE * gpu->scheduler.coverage.total_ns)
      session_note(session, NOTE_STALLS,
                   "Some kernels of CUDA graphs have no stalls, because CUPTI can sample them "
                   "only from their first launch in a graph. To get them, record with --twice.");
    if (!gpu->scheduler.has_drained && gpu->scheduler.next_drain_ns)
      session_note(session, NOTE_STALLS,
                   "The stall sampler never started, because the GPU did not fall idle; a "
                   "cudaDeviceSynchronize between iterations gives it the chance.");
  }
}
