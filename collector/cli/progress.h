// gpucollect's progress lines and closing summary, which always go to standard error.
#ifndef COLLECTOR_CLI_PROGRESS_H
#define COLLECTOR_CLI_PROGRESS_H

#include "collector/cli/output_file.h"
#include "collector/session/session.h"

// Prints nothing unless standard error is a terminal and we are in its foreground.
void progress_update(const struct session *session, int64_t elapsed_ns);
// Prints the notes that call for action, and then the closing line.
void progress_summary(const struct session *session, const struct output_file *output);

#endif
