// Decides which launches deep mode replays, and whether that is safe.
//
// A replay runs a kernel many times with all other work blocked, so a kernel that communicates with
// another kernel, process or GPU would hang or be corrupted. The first launch of each launch config
// is therefore a trial: it runs on an idle GPU with all other work blocked. The second launch is
// replayed only if the trial finished.
#ifndef COLLECTOR_SCHEDULER_REPLAY_POLICY_H
#define COLLECTOR_SCHEDULER_REPLAY_POLICY_H

#include "collector/scheduler/launch_hold.h"
#include "schema/writer.h"

#include <regex.h>

enum refusal {
  REFUSED_GRAPH,
  REFUSED_COMMUNICATION,
  REFUSED_SHARING,
  REFUSED_PINNED,
  REFUSED_UNWATCHED,
  REFUSED_TRIAL,
  REFUSED_BUSY,
  REFUSED_TIME,
  REFUSAL_COUNT
};

// All zeroes means that deep mode is off.
struct replay_policy {
  bool enabled, narrowed, despite_pinned, despite_unwatched, skips_trial;
  regex_t only;
  int64_t limit_ns, spent_ns, replays, failures_in_a_row;
  struct hashmap held;   // the launch configs whose first launch has been held
  struct hashmap proven; // the launch configs that have passed their trial
  int64_t refusals[REFUSAL_COUNT];
};

// The options from the command line, with zeroes for those not given.
struct replay_policy_options {
  const char *kernel;
  int64_t limit_ns;
  int despite_pinned, despite_unwatched, skips_trial;
};

bool replay_policy_configure(struct replay_policy *replay,
                             const struct replay_policy_options *options, struct error *error);
void replay_policy_free(struct replay_policy *replay);

// These accompany the steps of a hold. Call replay_policy_next in place of launch_hold_next.
void replay_policy_begin(struct replay_policy *replay, struct launch_hold *hold,
                         const char *symbol);
struct command_message replay_policy_next(struct replay_policy *replay, struct scheduler *scheduler,
                                          struct launch_hold *hold, int64_t now_ns);
void replay_policy_end(struct replay_policy *replay, struct scheduler *scheduler,
                       const struct launch_hold *hold, const struct resume_message *resume,
                       int64_t now_ns);

// Adds notes that say what was not replayed, and why.
void replay_policy_add_notes(const struct replay_policy *replay, struct writer *writer);

#endif
