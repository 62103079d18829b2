// The second run of --twice. It adds stalls and source lines to the first run's trace, and nothing
// else.
#ifndef COLLECTOR_SESSION_SECOND_RUN_H
#define COLLECTOR_SESSION_SECOND_RUN_H

#include "collector/process/child.h"
#include "collector/session/session.h"

// Call when the first run has ended. Starts the program again if that was asked for and can help.
// Returns true if it did.
bool second_run_start(struct session *session, struct child *child);
// Notes how the second run ended.
void second_run_finish(struct session *session, const struct child *child);

// True if the second run has a use for this message.
bool second_run_wants(const struct message *message);

#endif
