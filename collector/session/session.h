// The state of one run that all its processes share: the trace, and the GPUs in use.
#ifndef COLLECTOR_SESSION_SESSION_H
#define COLLECTOR_SESSION_SESSION_H

#include "collector/scheduler/replay_policy.h"
#include "collector/session/gpu.h"
#include "collector/session/native_frames.h"
#include "collector/session/source_lines.h"
#include "schema/writer.h"

#include <limits.h>

struct session {
  struct writer *writer;
  int64_t epoch_ns, began_ns; // the start, on the records' clock and on the monotonic clock
  bool sampling, has_capture_windows;
  enum run_purpose purpose;
  struct capture_plan plan;
  struct cupti_copies *cupti;    // nullptr where nothing is sampled or resolved, as in the fuzzer
  int64_t steady_offset_ns;      // converts a record's time to the monotonic clock
  struct pm_sampler spare;       // for the first GPU used; started early, since that is slow
  struct gpu *gpus[MAX_DEVICES]; // by the trace's device id
  size_t gpu_count;
  struct replay_policy replay;
  struct source_lines sources;
  struct native_frames native;
  char folder[PATH_MAX]; // the working folder, or empty if that is not known
  int64_t launches, samples, paused_ns;
  int64_t unusable; // records whose values are impossible
};

// A launch config, with its stream and process, in the trace's ids.
struct launch_config {
  struct config config;
  int64_t process, stream;
  bool in_graph;
  int64_t config_id;   // UNKNOWN until a launch has been stored
  uint64_t class_hash; // for the scheduler; it is set with `config_id`
};

// True during the second run of --twice.
static inline bool is_second_run(const struct session *session) {
  return session->purpose == RUN_FOR_STALLS;
}

// Ends the PM samplers. The caller still owns the writer.
void session_free(struct session *session);

// Returns the id of a device, and adds it if it is new. Returns UNKNOWN if that fails.
int64_t session_device(struct session *session, const struct device *device);

// Call when a process has loaded this copy of CUPTI. If it is the newest, PM sampling switches to
// it, unless a GPU is already in use.
void session_offer_cupti(struct session *session, const char *path, int64_t version);

// Call when a process has only a part of the device. That ends the device's sampling.
void session_partition(struct session *session, int64_t device, enum partition partition);

// Stores a record after moving its times from record_clock_ns to the trace's clock.
bool session_add(struct session *session, enum record_kind kind, void *record);
void session_kernel(struct session *session, struct launch_config *launch_config,
                    const struct kernel_message *message);
[[gnu::format(printf, 3, 4)]] void session_note(struct session *session, enum note_topic topic,
                                                const char *format, ...);

// Tells the scheduler of every GPU.
void session_tell_all(struct session *session, const struct scheduler_event *event);
void session_read_sampler(struct session *session, size_t device);
// Collects the samplers' last bursts, and notes what kept them from sampling.
void session_finish_samplers(struct session *session);

#endif
