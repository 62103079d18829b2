// Adds devices, records and notes to the trace, and takes in what the samplers deliver.
#include "collector/session/session.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DISMISSAL_PATIENCE (5 * SECOND)
#define NOTEWORTHY_SHARE 0.05
enum { MAX_NOTES = 1000 };

void recording_free(struct recording *recording) {
  sampler_end(&recording->spare);
  deep_free(&recording->deep);
  sources_free(&recording->sources);
  cupti_copies_free(recording->cupti);
  for (size_t device = 0; device < recording->gpu_count; device++) {
    turns_free(recording->gpus[device]);
    free(recording->gpus[device]);
  }
  recording->gpu_count = 0;
}

int64_t recording_device(struct recording *recording, const struct device *device) {
  for (size_t id = 0; id < recording->gpu_count; id++)
    if (!strcmp(recording->gpus[id]->uuid, device->uuid)) return (int64_t)id;
  struct turns *turns = recording->gpu_count < MAX_DEVICES ? malloc(sizeof *turns) : NULL;
  int64_t id = turns ? writer_append(recording->writer, TABLE_DEVICES, device) : UNKNOWN;
  if (id == UNKNOWN) {
    free(turns);
    return UNKNOWN;
  }
  if (recording->sampling && id > 0) sampler_start(&recording->spare, recording->cupti);
  turns_init(turns, device->uuid, &recording->spare, recording->began_ns);
  recording->spare = SAMPLER_NONE;
  recording->gpus[recording->gpu_count++] = turns;
  return id;
}

void recording_offer_cupti(struct recording *recording, const char *path, int64_t version) {
  if (!recording->cupti || !cupti_copies_add(recording->cupti, path, version) ||
      !recording->sampling || recording->gpu_count)
    return;
  sampler_end(&recording->spare);
  sampler_start(&recording->spare, recording->cupti);
}

void recording_partition(struct recording *recording, int64_t device, enum partition partition) {
  struct sampler *sampler = &recording->gpus[device]->sampler;
  if (partition == WHOLE_GPU) return;
  if (partition == PARTITION_GREEN)
    ((struct device *)writer_edit(recording->writer, TABLE_DEVICES, device))->sm_count = UNKNOWN;
  if (sampler->socket >= 0 || partition == PARTITION_GREEN)
    error_set(&sampler->failure, "%s", partition_problem(partition));
  sampler_end(sampler);
}

bool recording_add(struct recording *recording, enum record_kind kind, void *record) {
  int64_t *times = record;
  if (MIN(times[0], times[1]) < recording->epoch_ns) return false;
  times[0] -= recording->epoch_ns;
  times[1] -= recording->epoch_ns;
  return writer_record(recording->writer, kind, record);
}

void recording_kernel(struct recording *recording, struct shape *shape,
                      const struct kernel_message *message) {
  if (shape->config_id == UNKNOWN)
    shape->config_id = writer_intern(recording->writer, TABLE_CONFIGS, &shape->config,
                                     offsetof(struct config, launches));
  if (shape->config_id == UNKNOWN) {
    recording->unusable++;
    return;
  }
  struct kernel_record kernel = {message->start_ns, message->end_ns, shape->config_id,
                                 shape->stream, message->correlation};
  recording->launches++;
  if (!recording_add(recording, RECORD_KERNEL, &kernel)) {
    struct config *totals = writer_edit(recording->writer, TABLE_CONFIGS, kernel.config);
    totals->launches++;
    totals->untimed_launches++;
  } else if (recording->sampling) {
    struct kernel_message scheduled = *message;
    scheduled.start_ns += recording->steady_offset_ns;
    scheduled.end_ns += recording->steady_offset_ns;
    turns_kernel(recording->gpus[shape->config.device], shape->process, &scheduled, kernel.config,
                 shape->config.name, shape->in_graph);
  }
}

void recording_note(struct recording *recording, enum note_topic topic, const char *format, ...) {
  char text[2 * sizeof(struct error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);

  size_t count = writer_tables(recording->writer)->of[TABLE_NOTES].count;
  if (count < MAX_NOTES)
    writer_note(recording->writer, topic, text);
  else if (topic == NOTE_LOST)
    writer_note(recording->writer, topic, "More was lost, but there were too many notes to keep.");
}

static void read_sampler(struct recording *recording, size_t device, int64_t patience_ns) {
  struct turns *turns = recording->gpus[device];
  int64_t count = 0;
  for (const struct sample_record *next; (next = sampler_next(&turns->sampler, patience_ns));
       count++) {
    struct sample_record sample = *next;
    sample.device = (int64_t)device;
    if (recording->samples < TRACE_MAX_SAMPLES)
      recording->samples += recording_add(recording, RECORD_SAMPLE, &sample);
    else
      recording_note(recording, NOTE_COUNTERS,
                     "Counter samples past the limit of %d were left out.", TRACE_MAX_SAMPLES);
  }
  struct span switched = turns->sampler.status.switched;
  if (switched.end_ns != turns->switched_ns)
    recording_add(recording, RECORD_SWITCH,
                  &(struct switch_record){switched.start_ns, switched.end_ns, (int64_t)device});
  turns->switched_ns = switched.end_ns;
  turns_sampler_read(turns, count);
  const struct throttling *throttling = &turns->sampler.status.throttling;
  const struct device *stored =
      tables_row(writer_tables(recording->writer), TABLE_DEVICES, (int64_t)device);
  if (throttling->watched_ns > MAX(stored->watched_ns, 0)) {
    struct device *edited = writer_edit(recording->writer, TABLE_DEVICES, (int64_t)device);
    edited->watched_ns = throttling->watched_ns;
    edited->power_throttled_ns = throttling->power_ns;
    edited->heat_throttled_ns = throttling->heat_ns;
  }
  if (turns->sampler.failure.text[0])
    recording_note(recording, NOTE_COUNTERS, "Counters and stalls are missing%s: %s.",
                   turns->samples_taken ? " from part of the run" : "",
                   turns->sampler.failure.text);
}

void recording_read_sampler(struct recording *recording, size_t device) {
  read_sampler(recording, device, 0);
}

void recording_finish_samplers(struct recording *recording) {
  for (size_t device = 0; device < recording->gpu_count; device++) {
    read_sampler(recording, device, 0);
    sampler_dismiss(&recording->gpus[device]->sampler);
  }
  int64_t deadline_ns = clock_steady_ns() + DISMISSAL_PATIENCE;
  for (size_t device = 0; device < recording->gpu_count; device++) {
    const struct turns *turns = recording->gpus[device];
    while (turns->sampler.socket >= 0 && clock_steady_ns() < deadline_ns)
      read_sampler(recording, device, DISMISSAL_PATIENCE / 50);
    if (turns->sampler.socket >= 0)
      recording_note(recording, NOTE_COUNTERS,
                     "The counter sampler hung, and its last samples are missing.");
    if (turns->bursts_lost)
      recording_note(recording, NOTE_OTHER,
                     "The counter sampler overflowed, and lost %" PRId64 " of its bursts.",
                     turns->bursts_lost);
    if (turns->lock.refused_ns)
      recording_note(
          recording, NOTE_COUNTERS,
          "Another gpucollect used the same GPU, and had its counters for part of the run.");
    if (turns->sampler.has_sampled &&
        turns->evidence.unnamed_ns > NOTEWORTHY_SHARE * turns->evidence.total_ns)
      recording_note(recording, NOTE_STALLS,
                     "Some kernels of CUDA graphs have no stalls, because CUPTI can sample them "
                     "only from their first launch in a graph. To get them, launch each graph once "
                     "before repeating any, or run without graphs.");
    if (!turns->has_drained && turns->next_drain_ns)
      recording_note(recording, NOTE_STALLS,
                     "The stall sampler never started, because the GPU did not fall idle; a "
                     "cudaDeviceSynchronize between iterations gives it the chance.");
  }
}
