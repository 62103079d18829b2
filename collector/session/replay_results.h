// Joins each replay of one process to its launch. CUPTI gives that launch a record with no times,
// which may come before the values or long after them.
#ifndef COLLECTOR_SESSION_REPLAY_RESULTS_H
#define COLLECTOR_SESSION_REPLAY_RESULTS_H

#include "collector/session/session.h"

// All zeroes is a valid start.
struct replay_results {
  ARRAY(struct replayed_launch) launches;
  struct hashmap by_correlation;
};

// These two return false if the message matches no replay, or is invalid.
bool replay_results_mark(struct replay_results *replays, struct session *session,
                         const struct replay_message *message);
bool replay_results_value(struct replay_results *replays, int64_t metric,
                          const struct value_message *message);

// Returns true if the kernel was replayed. This module then stores it, and the caller must not.
bool replay_results_claim(struct replay_results *replays, struct session *session,
                          const struct launch_config *launch_config,
                          const struct kernel_message *kernel);
// Stores what is still held, and frees everything.
void replay_results_finish(struct replay_results *replays, struct session *session);

#endif
