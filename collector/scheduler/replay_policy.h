// Decides which launches deep mode replays, and whether that is safe.
//
// A replay runs a kernel many times with all other work blocked, so a kernel that communicates with
// another kernel, process or GPU would hang or be corrupted. The first launch of each launch config
// is therefore a trial: it runs on an idle GPU with all other work blocked. The second launch is
// replayed only if the trial finished.
#ifndef COLLECTOR_SCHEDULER_REPLAY_POLICY_H
#define COLLECTOR_SCHEDULER_REPLAY_POLICY_H

#include "collector/protocol/messages.h"
#include "schema/base/hashmap.h"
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

// What deep mode wants of one hold.
struct replay_attempt {
  int64_t key[3];          // the process, the device's ordinal, and the launch config
  enum hold_reason reason; // the request's, corrected if two threads' requests crossed
  enum command_kind goal;  // COMMAND_TRIAL, COMMAND_REPLAY, or COMMAND_GO for neither
  int64_t drained_ns;      // when the GPU fell idle for it, or 0
};

// Call the first at a hold's first request, the second at every request, and the third at its
// resume. `last_command` is the last that the scheduler gave.
struct replay_attempt replay_policy_begin(struct replay_policy *replay, int64_t process,
                                          const struct request_message *request,
                                          const char *symbol);
void replay_policy_check(struct replay_policy *replay, struct replay_attempt *attempt,
                         const struct request_message *request, int64_t now_ns);
void replay_policy_end(struct replay_policy *replay, const struct replay_attempt *attempt,
                       enum command_kind last_command, bool succeeded, int64_t now_ns);

// Adds notes that say what was not replayed, and why.
void replay_policy_add_notes(const struct replay_policy *replay, struct writer *writer);

#endif
