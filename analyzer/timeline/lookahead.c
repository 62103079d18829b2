// The queue is a ring, and is empty for as long as every operation follows its call.
#include "analyzer/timeline/lookahead.h"

static struct waiting_event *at(struct lookahead *lookahead, size_t index) {
  return &lookahead->events[(lookahead->first + index) % LOOKAHEAD_EVENTS];
}

void lookahead_push(struct lookahead *lookahead, const struct event *event, bool awaits_call) {
  struct waiting_event *waiting = at(lookahead, lookahead->count++);
  waiting->event = *event;
  waiting->awaits_call = awaits_call;
  switch (event->kind) {
  case EVENT_KERNEL:
    waiting->record.kernel = *event->kernel, waiting->event.kernel = &waiting->record.kernel;
    break;
  case EVENT_COPY:
    waiting->record.copy = *event->copy, waiting->event.copy = &waiting->record.copy;
    break;
  case EVENT_CALL:
    waiting->record.call = *event->call, waiting->event.call = &waiting->record.call;
    break;
  case EVENT_RANGE:
    waiting->record.range = *event->range, waiting->event.range = &waiting->record.range;
    break;
  default: break;
  }
}

void lookahead_resolve(struct lookahead *lookahead, const struct launch *launch) {
  for (size_t i = 0; i < lookahead->count; i++) {
    struct waiting_event *waiting = at(lookahead, i);
    struct event *event = &waiting->event;
    if (!waiting->awaits_call || event->process != launch->process ||
        (event->kind == EVENT_KERNEL ? event->kernel->correlation : event->copy->correlation) !=
            launch->correlation)
      continue;
    waiting->awaits_call = false;
    event->call_serial = launch->serial;
    event->path = launch->path;
    if (event->site == UNKNOWN) event->site = launch->site;
  }
}

struct event *lookahead_pop(struct lookahead *lookahead, int64_t now_ns) {
  struct waiting_event *waiting = at(lookahead, 0);
  if (!lookahead->count || (waiting->awaits_call && lookahead->count < LOOKAHEAD_EVENTS &&
                            waiting->event.start_ns > now_ns - LOOKAHEAD_NS))
    return nullptr;
  lookahead->first++, lookahead->count--;
  return &waiting->event;
}
