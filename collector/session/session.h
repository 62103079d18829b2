// The state of one run that all its processes share: the trace, and the GPUs in use.
#ifndef COLLECTOR_SESSION_SESSION_H
#define COLLECTOR_SESSION_SESSION_H

#include "collector/scheduler/replay_policy.h"
#include "collector/session/source_lines.h"
#include "schema/writer.h"

struct session {
  struct writer *writer;
  int64_t epoch_ns, began_ns; // the start, on the records' clock and on the steady one
  bool sampling, has_capture_windows;
  struct capture_plan plan;
  struct cupti_copies *cupti; // NULL where nothing is sampled or resolved, as in the fuzzer
  int64_t steady_offset_ns;   // takes a record's time to the schedule's clock, clock_steady_ns
  struct pm_sampler spare;    // started early, since that is slow, for the first GPU to be used
  struct scheduler *gpus[MAX_DEVICES]; // by the trace's device id
  size_t gpu_count;
  struct replay_policy replay;
  struct source_lines sources;
  int64_t launches, samples, paused_ns;
  int64_t unusable; // records whose values are impossible
};

// What launches have in common, in the trace's ids.
struct launch_config {
  struct config config;
  int64_t process, stream;
  bool in_graph;
  int64_t config_id; // UNKNOWN until a launch has been stored
};

// Ends the samplers. The writer stays the caller's.
void session_free(struct session *session);

// The id of a device, which is added if it is new. UNKNOWN if it cannot be.
int64_t session_device(struct session *session, const struct device *device);

// A process has loaded this copy of CUPTI, which the samplers may do better with.
void session_offer_cupti(struct session *session, const char *path, int64_t version);

// Some process has only a part of it.
void session_partition(struct session *session, int64_t device, enum partition partition);

// Stores a record after moving its times from record_clock_ns to the trace's clock.
bool session_add(struct session *session, enum record_kind kind, void *record);
void session_kernel(struct session *session, struct launch_config *launch_config,
                    const struct kernel_message *message);
void session_note(struct session *session, enum note_topic topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void session_read_sampler(struct session *session, size_t device);
// Collects the samplers' last bursts, and notes what kept them from sampling.
void session_finish_samplers(struct session *session);

#endif
