// Turns one process's messages into rows and records. Nothing that it sends is trusted.
#ifndef COLLECTOR_SESSION_INGEST_H
#define COLLECTOR_SESSION_INGEST_H

#include "collector/session/lost_launches.h"
#include "collector/session/nvtx_ranges.h"
#include "collector/session/replay_results.h"
#include "collector/session/site_ingest.h"

// All zeroes, but for the process, is a valid start.
struct ingest {
  int64_t process;
  ARRAY(int64_t) names; // string ids
  ARRAY(struct launch_config) launch_configs;
  // A device enters the trace only when it is used.
  struct ordinal {
    struct device_message description;
    char *name;
    int64_t device;
    enum partition partition;
  } ordinals[MAX_DEVICES];
  struct nvtx_ranges ranges;
  struct capture_windows windows;
  struct lost_launches lost;
  int64_t called_ns;     // when the latest call that we know of began
  ARRAY(int64_t) cubins; // their positions in the session's source_lines
  struct replay_results replays;
  struct site_ingest sites;
};

// Returns false if the message breaks the protocol. The time is on the monotonic clock.
bool ingest_message(struct ingest *ingest, struct session *session, const struct message *message,
                    int64_t now_ns);
// Returns nullptr unless the process has described a device with this ordinal.
struct gpu *ingest_gpu(struct ingest *ingest, struct session *session, int64_t ordinal);
// Closes what the process left open, and frees everything. Returns the launches that left no
// record. The time is on the records' clock.
struct loss ingest_finish(struct ingest *ingest, struct session *session, int64_t now_ns);

#endif
