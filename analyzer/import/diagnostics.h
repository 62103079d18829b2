// Turns the messages that a profiler left in its file into a few notes.
#ifndef ANALYZER_IMPORT_DIAGNOSTICS_H
#define ANALYZER_IMPORT_DIAGNOSTICS_H

#include "schema/writer.h"

enum severity { SEVERITY_INFORMATION, SEVERITY_WARNING, SEVERITY_ERROR };

// Messages are kept in groups, so that many warnings cannot crowd out an error or a loss.
enum message_group { GROUP_LOSSES, GROUP_ERRORS, GROUP_WARNINGS, GROUP_COUNT };
enum { MESSAGES_PER_GROUP = 4, MESSAGE_BYTES = 320 };

// A zeroed struct has no messages.
struct diagnostics {
  struct kept_messages {
    size_t count;
    char texts[MESSAGES_PER_GROUP][MESSAGE_BYTES + sizeof "..."];
  } groups[GROUP_COUNT];
  bool has_more;    // Some messages found no room.
  bool blames_cuda; // A message is about the tracing of CUDA, so it may explain an empty trace.
};

// `uses_gpu` is false for a message about a process that is known to have no GPU work to lose.
void diagnostics_add(struct diagnostics *diagnostics, enum severity severity, const char *text,
                     bool uses_gpu);
// `profiler` is the name that each note begins with.
void diagnostics_write(const struct diagnostics *diagnostics, const char *profiler,
                       struct writer *writer);

#endif
