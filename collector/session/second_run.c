// Decides whether the program runs again, and which of its messages then count.
#include "collector/session/second_run.h"

#include <stdio.h>

static bool can_sample_stalls(const struct session *session) {
  for (size_t device = 0; device < session->gpu_count; device++) {
    const struct pm_sampler *sampler = &session->gpus[device]->sampler;
    if (sampler->has_sampled && !pm_sampler_is_gone(sampler)) return true;
  }
  return false;
}

bool second_run_start(struct session *session, struct child *child) {
  if (session->purpose != RUN_FOR_COUNTERS || !session->launches) return false;
  struct error error;
  if (child_status(child) || child->signalled) {
    error_set(&error, "its first run failed or was interrupted");
  } else if (!can_sample_stalls(session)) {
    error_set(&error, "the GPU's profiling hardware is not available");
  } else {
    fputs("gpucollect: running the program again, for its stalls\n", stderr);
    if (!child_start_again(child, &error)) {
      session->purpose = RUN_FOR_STALLS;
      session_tell_all(session, &(struct scheduler_event){ON_SECOND_RUN});
      return true;
    }
  }
  session_note(session, NOTE_STALLS,
               "Stalls are missing, because the program was not run again: %s.", error.text);
  return false;
}

void second_run_finish(struct session *session, const struct child *child) {
  if (child_status(child))
    session_note(
        session, NOTE_STALLS,
        "The second run, which was for stalls, ended with status %d, so some may be missing.",
        child_status(child));
  else
    session_note(session, NOTE_STALLS, "Stalls come from a second run of the program.");
}

bool second_run_wants(const struct message *message) {
  switch (message->type) {
  case MESSAGE_DEVICE:
  case MESSAGE_NAME:
  case MESSAGE_PARTITION:
  case MESSAGE_CUBIN:
  case MESSAGE_STALL: return true;
  case MESSAGE_NOTE: return ((const struct note_message *)message->body)->topic == NOTE_STALLS;
  default: return false;
  }
}
