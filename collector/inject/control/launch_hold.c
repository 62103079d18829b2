// One thread at a time converses with the launcher, and alone reads the socket.
#include "collector/inject/control/launch_hold.h"

#include "collector/inject/connection.h"
#include "collector/inject/control/first_launch.h"
#include "collector/inject/control/quiesce.h"
#include "collector/inject/flush_thread.h"
#include "collector/inject/profile/kernel_replay.h"
#include "collector/inject/profile/pc_sampling.h"
#include "collector/inject/profile/replay_safety.h"
#include "collector/inject/trace/activity.h"
#include "collector/inject/trace/capture_window.h"
#include "collector/protocol/record_clock.h"

#include <pthread.h>
#include <stdatomic.h>

#define ANSWER_PATIENCE (3 * SECOND)
#define LISTEN_EVERY (10 * MILLISECOND)
#define OWN_DRAIN_PATIENCE (500 * MILLISECOND)
#define LONG_DRAIN_PATIENCE (8 * SECOND) // below the time for which other threads wait at the gate
#define ORPHAN_RETRY (20 * SECOND)
#define IDLE_AFTER (200 * MILLISECOND)
#define IDLE_DRAIN_PATIENCE (2 * MILLISECOND)
#define NOTABLE_HOLD (10 * MILLISECOND)

enum summons { UNSUMMONED, SUMMONED, SUMMONED_AFTER_SYNC };

static _Atomic enum summons summonses[MAX_DEVICES];
static _Atomic int64_t listened_ns;
static atomic_bool finished;

static pthread_mutex_t floor_lock = PTHREAD_MUTEX_INITIALIZER;
// These belong to the holder of floor_lock.
static struct ask_message ask;
static struct order_message last_order;
static struct launch held;
static int64_t marked_ns, cost_ns, orphan_retry_ns;
static bool unanswered; // The launcher let a deadline pass, and has not been heard from since.

static bool take_floor(int64_t patience_ns) {
  struct timespec deadline = clock_timespec(clock_steady_ns() + patience_ns);
  return !pthread_mutex_clocklock(&floor_lock, CLOCK_MONOTONIC, &deadline);
}

// Records the time since the last mark as a pause.
static void mark(enum pause_reason reason, bool costly) {
  int64_t now_ns = clock_record_ns();
  link_pause(reason, marked_ns, now_ns);
  if (costly) cost_ns += now_ns - marked_ns;
  marked_ns = now_ns;
}

// Reads until the order for the current hold comes, noting any summons on the way.
static struct order_message listen_for(int64_t patience_ns) {
  struct message message;
  while (link_receive(&message, patience_ns)) {
    unanswered = false;
    const struct order_message *order = message.body;
    const struct summons_message *summons = message.body;
    if (message.type == MESSAGE_ORDER && patience_ns && order->hold == ask.hold) return *order;
    if (message.type == MESSAGE_SUMMONS && (uint64_t)summons->ordinal < MAX_DEVICES)
      summonses[summons->ordinal] = summons->after_sync ? SUMMONED_AFTER_SYNC : SUMMONED;
  }
  unanswered = unanswered || patience_ns;
  return (struct order_message){.order = ORDER_GO};
}

static struct order_message put_question(void) {
  if (held.deep) ask.exposure = exposure_now(held.ordinal);
  ask.stalls_running = stalls_context((int)ask.ordinal) != NULL;
  struct order_message order = {.order = ORDER_GO};
  if (link_put(MESSAGE_ASK, &ask, held.deep ? held.symbol : NULL) && link_flush(ANSWER_PATIENCE))
    order = listen_for(ANSWER_PATIENCE);
  else
    unanswered = true;
  return order;
}

static void resume(bool succeeded) {
  if (ask.drained) gate_open();
  int ordinal = (int)ask.ordinal;
  link_put(MESSAGE_RESUME,
           &(struct resume_message){ordinal, stalls_context(ordinal) != NULL, cost_ns, succeeded},
           NULL);
  link_flush(0);
  if (cost_ns > NOTABLE_HOLD) window_invite(marked_ns, UNKNOWN);
  pthread_mutex_unlock(&floor_lock);
}

// Returns whether the hold must last through the launch.
static bool converse(const struct launch *launch) {
  int ordinal = launch->ordinal;
  for (;;) {
    struct order_message order = last_order = put_question();
    CUcontext sampled = stalls_context(ordinal);
    mark(order.order == ORDER_GO || order.order == ORDER_TRY ? PAUSE_COUNTERS : PAUSE_HANDOVER,
         true);
    if (order.order == ORDER_DRAIN && !ask.drained) {
      ask.drained = gate_drain(sampled ?: launch->context, order.patience_ns);
      mark(PAUSE_DRAIN, !ask.drained);
      // Now that all work has ended, its records tell the launcher what still lacks evidence.
      if (ask.drained)
        activity_flush(false);
      else
        stalls_collect(ordinal);
    } else if (order.order == ORDER_STOP_STALLS && ask.drained) {
      stalls_stop(ordinal);
      mark(PAUSE_HANDOVER, true);
    } else if (order.order == ORDER_START_STALLS && ask.drained && !sampled) {
      stalls_start(ordinal, launch->context, order.dense);
      return true;
    } else if (order.order == ORDER_REPLAY && ask.drained && !sampled) {
      gate_bolt();
      replay_start(ordinal, launch->context, launch->correlation);
      return true;
    } else {
      return order.order == ORDER_TRY && ask.drained;
    }
  }
}

static bool is_summoned(const struct launch *launch) {
  if ((uint64_t)(launch->time_ns - listened_ns) > LISTEN_EVERY && take_floor(0)) {
    listened_ns = launch->time_ns;
    listen_for(0);
    pthread_mutex_unlock(&floor_lock);
  }
  enum summons summons = summonses[launch->ordinal];
  return summons == SUMMONED || (summons == SUMMONED_AFTER_SYNC && launch->after_sync);
}

// A launch is not counted as seen before anything could be recorded of it.
static bool must_ask(const struct launch *launch, enum ask_reason *reason) {
  if (!window_is_open() && !window_takes_invitations(launch->time_ns)) return false;
  bool counted =
      novelty_count(launch->ordinal, launch->key, launch->is_graph, launch->deep, reason);
  if (is_first(*reason)) window_invite(launch->time_ns, launch->correlation);
  return window_is_open() && (counted || is_summoned(launch));
}

bool hold_before(const struct launch *launch) {
  // A captured launch does not run, and nothing may be drained during a capture.
  if (finished || gate_capturing() || !link_is_open()) return false;
  enum ask_reason reason = ASK_CALLED;
  if (!must_ask(launch, &reason)) return false;
  if (!take_floor(is_first(reason) || reason == ASK_WARM ? ANSWER_PATIENCE : 0)) return false;
  if (unanswered) listen_for(0);
  if (unanswered || finished) {
    pthread_mutex_unlock(&floor_lock);
    return false;
  }
  summonses[launch->ordinal] = UNSUMMONED;
  ask = (struct ask_message){ask.hold + 1,
                             launch->ordinal,
                             reason,
                             launch->correlation,
                             .after_sync = launch->after_sync,
                             .key = (int64_t)launch->key};
  held = *launch;
  marked_ns = launch->time_ns;
  cost_ns = 0;
  if (converse(launch)) return true;
  resume(false);
  if (is_first(reason)) flusher_hurry();
  return false;
}

void hold_release(bool launched) {
  bool succeeded = false;
  if (last_order.order == ORDER_TRY) {
    marked_ns = clock_record_ns();
    succeeded =
        launched && gate_await_idle(held.context, clock_steady_ns() + last_order.patience_ns);
    mark(PAUSE_DRAIN, false);
  } else if (last_order.order == ORDER_REPLAY) {
    succeeded = replay_finish(launched);
    // CUPTI never finishes this launch's record, so only force frees its buffer. That would take
    // their times from any records of other contexts.
    activity_flush(held.sole_context);
    mark(PAUSE_REPLAY, true);
  } else {
    mark(PAUSE_HANDOVER, true);
  }
  if (is_first(ask.reason)) flusher_hurry();
  resume(succeeded);
}

static void tell_stopped(int ordinal) {
  link_put(MESSAGE_RESUME, &(struct resume_message){ordinal, stalls_context(ordinal) != NULL},
           NULL);
  link_flush(0);
}

// For the holder of floor_lock. The program is paused only if it runs into the gate.
static bool stop_unbidden(int ordinal, int64_t patience_ns) {
  CUcontext sampled = stalls_context(ordinal);
  if (!sampled) return true;
  if (gate_capturing()) return false;
  if (gate_drain(sampled, patience_ns)) {
    bool pushed = driver.cuCtxPushCurrent(sampled) == CUDA_SUCCESS;
    stalls_stop(ordinal);
    if (pushed) driver.cuCtxPopCurrent(&sampled);
    gate_open();
    tell_stopped(ordinal);
  } else {
    stalls_collect(ordinal);
  }
  if (gate_waited_since_ns()) link_pause(PAUSE_HANDOVER, gate_waited_since_ns(), clock_record_ns());
  return !stalls_context(ordinal);
}

// For the holder of floor_lock, when no launch will be asked about.
static bool stop_all(int64_t patience_ns) {
  bool stopped = true;
  for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
    stopped &= stop_unbidden(ordinal, patience_ns);
  if (!stopped) orphan_retry_ns = clock_steady_ns() + ORPHAN_RETRY;
  return stopped;
}

void hold_tend(void) {
  if (!take_floor(0)) return;
  listen_for(0);
  if (!link_is_open() || !window_is_open()) {
    if (clock_steady_ns() >= orphan_retry_ns) stop_all(OWN_DRAIN_PATIENCE);
  } else if ((uint64_t)(clock_record_ns() - listened_ns) > IDLE_AFTER) {
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
      if (summonses[ordinal] && stalls_context(ordinal) &&
          stop_unbidden(ordinal, IDLE_DRAIN_PATIENCE))
        summonses[ordinal] = UNSUMMONED;
  }
  pthread_mutex_unlock(&floor_lock);
}

void hold_end_turns(void) {
  if (!take_floor(ANSWER_PATIENCE)) return;
  int64_t start_ns = clock_record_ns();
  if (clock_steady_ns() >= orphan_retry_ns) stop_all(LONG_DRAIN_PATIENCE);
  link_pause(PAUSE_HANDOVER, start_ns, clock_record_ns());
  pthread_mutex_unlock(&floor_lock);
}

bool hold_finish(bool last_chance) {
  finished = true;
  if (!take_floor(last_chance ? ANSWER_PATIENCE : 0)) return false;
  bool stopped = last_chance ? stop_all(OWN_DRAIN_PATIENCE) : !stalls_running();
  pthread_mutex_unlock(&floor_lock);
  return stopped;
}

// The call that destroys a context is inside the gate, so no hand-over is under way.
void hold_forget(CUcontext context) {
  for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++) {
    if (!context || stalls_context(ordinal) != context) continue;
    int64_t start_ns = clock_record_ns();
    stalls_stop(ordinal);
    link_pause(PAUSE_HANDOVER, start_ns, clock_record_ns());
    tell_stopped(ordinal);
  }
}
