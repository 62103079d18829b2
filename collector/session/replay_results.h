// Joins each replay of one process to its launch. CUPTI gives that launch a record with no times,
// which may come before the values or long after them.
#ifndef COLLECTOR_SESSION_REPLAY_RESULTS_H
#define COLLECTOR_SESSION_REPLAY_RESULTS_H

#include "collector/session/session.h"

// All zeroes is a valid start.
struct replayed {
  ARRAY(struct replayed_launch) launches;
  struct hashmap by_correlation;
};

// These two are false if the message is out of place.
bool replayed_mark(struct replayed *replayed, struct recording *recording,
                   const struct replay_message *message);
bool replayed_value(struct replayed *replayed, int64_t metric, const struct value_message *message);

// True if the kernel is a replayed one, which is then stored from here.
bool replayed_claim(struct replayed *replayed, struct recording *recording,
                    const struct shape *shape, const struct kernel_message *kernel);
// Stores what is still held, and frees everything.
void replayed_finish(struct replayed *replayed, struct recording *recording);

#endif
