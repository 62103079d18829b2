// The GPU's clock and the host's can disagree by enough to stamp an operation before its launch
// call. This queue holds such an operation back, with all later events, until the call has come.
#ifndef ANALYZER_TIMELINE_LOOKAHEAD_H
#define ANALYZER_TIMELINE_LOOKAHEAD_H

#include "analyzer/timeline/event.h"

// An event waits no longer than this, and behind no more than this many others.
enum { LOOKAHEAD_NS = 2000000, LOOKAHEAD_EVENTS = 4096 };

// All zeroes is a valid start.
struct lookahead {
  size_t first, count;
  struct waiting_event {
    struct event event;
    bool awaits_call;
    union {
      struct kernel_record kernel;
      struct copy_record copy;
      struct call_record call;
      struct range_record range;
    } record;
  } events[LOOKAHEAD_EVENTS];
};

// Copies an event and its record. There is always room after lookahead_pop has returned nullptr.
void lookahead_push(struct lookahead *lookahead, const struct event *event, bool awaits_call);
// Gives the waiting operations of this launch its serial, its path and its site.
void lookahead_resolve(struct lookahead *lookahead, const struct launch *launch);
// Returns the next event that need not wait beyond `now_ns`, or nullptr. It lasts until the next
// push.
struct event *lookahead_pop(struct lookahead *lookahead, int64_t now_ns);

#endif
