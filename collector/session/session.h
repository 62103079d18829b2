// The state of one run that all its processes share: the trace, and the GPUs in use.
#ifndef COLLECTOR_SESSION_SESSION_H
#define COLLECTOR_SESSION_SESSION_H

#include "collector/scheduler/replay_policy.h"
#include "collector/session/source_lines.h"
#include "schema/writer.h"

struct recording {
  struct writer *writer;
  int64_t epoch_ns, began_ns; // the start, on the records' clock and on the steady one
  bool sampling, has_windows;
  struct window_plan plan;
  struct cupti_copies *cupti; // NULL where nothing is sampled or resolved, as in the fuzzer
  int64_t steady_offset_ns;   // takes a record's time to the schedule's clock, clock_steady_ns
  struct sampler spare;       // started early, since that is slow, for the first GPU to be used
  struct turns *gpus[MAX_DEVICES]; // by the trace's device id
  size_t gpu_count;
  struct deep deep;
  struct sources sources;
  int64_t launches, samples, paused_ns;
  int64_t unusable; // records whose values are impossible
};

// What launches have in common, in the trace's ids.
struct shape {
  struct config config;
  int64_t process, stream;
  bool in_graph;
  int64_t config_id; // UNKNOWN until a launch has been stored
};

// Ends the samplers. The writer stays the caller's.
void recording_free(struct recording *recording);

// The id of a device, which is added if it is new. UNKNOWN if it cannot be.
int64_t recording_device(struct recording *recording, const struct device *device);

// A process has loaded this copy of CUPTI, which the samplers may do better with.
void recording_offer_cupti(struct recording *recording, const char *path, int64_t version);

// Some process has only a part of it.
void recording_partition(struct recording *recording, int64_t device, enum partition partition);

// Stores a record after moving its times from clock_record_ns to the trace's clock.
bool recording_add(struct recording *recording, enum record_kind kind, void *record);
void recording_kernel(struct recording *recording, struct shape *shape,
                      const struct kernel_message *message);
void recording_note(struct recording *recording, enum note_topic topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void recording_read_sampler(struct recording *recording, size_t device);
// Collects the samplers' last bursts, and notes what kept them from sampling.
void recording_finish_samplers(struct recording *recording);

#endif
