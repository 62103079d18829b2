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

#define COMMAND_TIMEOUT (3 * SECOND)
#define LISTEN_EVERY (10 * MILLISECOND)
#define OWN_DRAIN_TIMEOUT (500 * MILLISECOND)
#define LONG_DRAIN_TIMEOUT (8 * SECOND) // below the time for which other threads wait at the gate
#define ORPHAN_RETRY (20 * SECOND)
#define IDLE_AFTER (200 * MILLISECOND)
#define IDLE_DRAIN_TIMEOUT (2 * MILLISECOND)
#define NOTABLE_HOLD (10 * MILLISECOND)

enum hold_request { NOT_REQUESTED, REQUESTED, REQUESTED_AFTER_SYNC };

static _Atomic enum hold_request hold_requests[MAX_DEVICES];
static _Atomic int64_t listened_ns;
static atomic_bool finished;

static pthread_mutex_t hold_lock = PTHREAD_MUTEX_INITIALIZER;
// These belong to the holder of hold_lock.
static struct request_message request;
static struct command_message last_command;
static struct launch held;
static int64_t marked_ns, cost_ns, orphan_retry_ns;
static bool unanswered; // The launcher let a deadline pass, and has not been heard from since.

static bool take_hold_lock(int64_t timeout_ns) {
  struct timespec deadline = clock_timespec(clock_steady_ns() + timeout_ns);
  return !pthread_mutex_clocklock(&hold_lock, CLOCK_MONOTONIC, &deadline);
}

// Records the time since the last mark as a pause.
static void mark(enum pause_reason reason, bool costly) {
  int64_t now_ns = record_clock_ns();
  connection_pause(reason, marked_ns, now_ns);
  if (costly) cost_ns += now_ns - marked_ns;
  marked_ns = now_ns;
}

// Reads until the order for the current hold comes, noting any summons on the way.
static struct command_message receive_command(int64_t timeout_ns) {
  struct message message;
  while (connection_receive(&message, timeout_ns)) {
    unanswered = false;
    const struct command_message *command = message.body;
    const struct hold_request_message *hold_request = message.body;
    if (message.type == MESSAGE_COMMAND && timeout_ns && command->hold == request.hold)
      return *command;
    if (message.type == MESSAGE_HOLD_REQUEST && (uint64_t)hold_request->ordinal < MAX_DEVICES)
      hold_requests[hold_request->ordinal] =
          hold_request->after_sync ? REQUESTED_AFTER_SYNC : REQUESTED;
  }
  unanswered = unanswered || timeout_ns;
  return (struct command_message){.kind = COMMAND_GO};
}

static struct command_message send_request(void) {
  if (held.deep) request.hazards = replay_safety_hazards(held.ordinal);
  request.pc_sampling_running = pc_sampling_context((int)request.ordinal) != NULL;
  struct command_message command = {.kind = COMMAND_GO};
  if (connection_put(MESSAGE_REQUEST, &request, held.deep ? held.symbol : NULL) &&
      connection_flush(COMMAND_TIMEOUT))
    command = receive_command(COMMAND_TIMEOUT);
  else
    unanswered = true;
  return command;
}

static void resume(bool succeeded) {
  if (request.drained) quiesce_release();
  int ordinal = (int)request.ordinal;
  connection_put(
      MESSAGE_RESUME,
      &(struct resume_message){ordinal, pc_sampling_context(ordinal) != NULL, cost_ns, succeeded},
      NULL);
  connection_flush(0);
  if (cost_ns > NOTABLE_HOLD) capture_window_request(marked_ns, UNKNOWN);
  pthread_mutex_unlock(&hold_lock);
}

// Returns whether the hold must last through the launch.
static bool run_hold(const struct launch *launch) {
  int ordinal = launch->ordinal;
  for (;;) {
    struct command_message command = last_command = send_request();
    CUcontext sampled = pc_sampling_context(ordinal);
    mark(command.kind == COMMAND_GO || command.kind == COMMAND_TRIAL ? PAUSE_COUNTERS
                                                                     : PAUSE_HANDOVER,
         true);
    if (command.kind == COMMAND_DRAIN && !request.drained) {
      request.drained = quiesce_drain(sampled ?: launch->context, command.timeout_ns);
      mark(PAUSE_DRAIN, !request.drained);
      // Now that all work has ended, its records tell the launcher what still lacks evidence.
      if (request.drained)
        activity_flush(false);
      else
        pc_sampling_collect(ordinal);
    } else if (command.kind == COMMAND_STOP_PC_SAMPLING && request.drained) {
      pc_sampling_stop(ordinal);
      mark(PAUSE_HANDOVER, true);
    } else if (command.kind == COMMAND_START_PC_SAMPLING && request.drained && !sampled) {
      pc_sampling_start(ordinal, launch->context, command.dense);
      return true;
    } else if (command.kind == COMMAND_REPLAY && request.drained && !sampled) {
      quiesce_block_without_timeout();
      kernel_replay_start(ordinal, launch->context, launch->correlation);
      return true;
    } else {
      return command.kind == COMMAND_TRIAL && request.drained;
    }
  }
}

static bool is_requested(const struct launch *launch) {
  if ((uint64_t)(launch->time_ns - listened_ns) > LISTEN_EVERY && take_hold_lock(0)) {
    listened_ns = launch->time_ns;
    receive_command(0);
    pthread_mutex_unlock(&hold_lock);
  }
  enum hold_request hold_request = hold_requests[launch->ordinal];
  return hold_request == REQUESTED || (hold_request == REQUESTED_AFTER_SYNC && launch->after_sync);
}

// A launch is not counted as seen before anything could be recorded of it.
static bool must_hold(const struct launch *launch, enum hold_reason *reason) {
  if (!capture_window_is_open() && !capture_window_takes_requests(launch->time_ns)) return false;
  bool counted =
      first_launch_count(launch->ordinal, launch->key, launch->is_graph, launch->deep, reason);
  if (is_first_launch(*reason)) capture_window_request(launch->time_ns, launch->correlation);
  return capture_window_is_open() && (counted || is_requested(launch));
}

bool launch_hold_begin(const struct launch *launch) {
  // A captured launch does not run, and nothing may be drained during a capture.
  if (finished || quiesce_capturing() || !connection_is_open()) return false;
  enum hold_reason reason = HOLD_REQUESTED;
  if (!must_hold(launch, &reason)) return false;
  if (!take_hold_lock(is_first_launch(reason) || reason == HOLD_SECOND_LAUNCH ? COMMAND_TIMEOUT
                                                                              : 0))
    return false;
  if (unanswered) receive_command(0);
  if (unanswered || finished) {
    pthread_mutex_unlock(&hold_lock);
    return false;
  }
  hold_requests[launch->ordinal] = NOT_REQUESTED;
  request = (struct request_message){request.hold + 1,
                                     launch->ordinal,
                                     reason,
                                     launch->correlation,
                                     .after_sync = launch->after_sync,
                                     .key = (int64_t)launch->key};
  held = *launch;
  marked_ns = launch->time_ns;
  cost_ns = 0;
  if (run_hold(launch)) return true;
  resume(false);
  if (is_first_launch(reason)) flush_thread_hurry();
  return false;
}

void launch_hold_release(bool launched) {
  bool succeeded = false;
  if (last_command.kind == COMMAND_TRIAL) {
    marked_ns = record_clock_ns();
    succeeded =
        launched && quiesce_await_idle(held.context, clock_steady_ns() + last_command.timeout_ns);
    mark(PAUSE_DRAIN, false);
  } else if (last_command.kind == COMMAND_REPLAY) {
    succeeded = kernel_replay_finish(launched);
    // CUPTI never finishes this launch's record, so only force frees its buffer. That would take
    // their times from any records of other contexts.
    activity_flush(held.sole_context);
    mark(PAUSE_REPLAY, true);
  } else {
    mark(PAUSE_HANDOVER, true);
  }
  if (is_first_launch(request.reason)) flush_thread_hurry();
  resume(succeeded);
}

static void report_stopped(int ordinal) {
  connection_put(MESSAGE_RESUME,
                 &(struct resume_message){ordinal, pc_sampling_context(ordinal) != NULL}, NULL);
  connection_flush(0);
}

// For the holder of hold_lock. The program is paused only if it runs into the gate.
static bool stop_without_command(int ordinal, int64_t timeout_ns) {
  CUcontext sampled = pc_sampling_context(ordinal);
  if (!sampled) return true;
  if (quiesce_capturing()) return false;
  if (quiesce_drain(sampled, timeout_ns)) {
    bool pushed = driver.cuCtxPushCurrent(sampled) == CUDA_SUCCESS;
    pc_sampling_stop(ordinal);
    if (pushed) driver.cuCtxPopCurrent(&sampled);
    quiesce_release();
    report_stopped(ordinal);
  } else {
    pc_sampling_collect(ordinal);
  }
  if (quiesce_waited_since_ns())
    connection_pause(PAUSE_HANDOVER, quiesce_waited_since_ns(), record_clock_ns());
  return !pc_sampling_context(ordinal);
}

// For the holder of hold_lock, when no launch will be asked about.
static bool stop_all(int64_t timeout_ns) {
  bool stopped = true;
  for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
    stopped &= stop_without_command(ordinal, timeout_ns);
  if (!stopped) orphan_retry_ns = clock_steady_ns() + ORPHAN_RETRY;
  return stopped;
}

void launch_hold_poll(void) {
  if (!take_hold_lock(0)) return;
  receive_command(0);
  if (!connection_is_open() || !capture_window_is_open()) {
    if (clock_steady_ns() >= orphan_retry_ns) stop_all(OWN_DRAIN_TIMEOUT);
  } else if ((uint64_t)(record_clock_ns() - listened_ns) > IDLE_AFTER) {
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
      if (hold_requests[ordinal] && pc_sampling_context(ordinal) &&
          stop_without_command(ordinal, IDLE_DRAIN_TIMEOUT))
        hold_requests[ordinal] = NOT_REQUESTED;
  }
  pthread_mutex_unlock(&hold_lock);
}

void launch_hold_end_pc_slots(void) {
  if (!take_hold_lock(COMMAND_TIMEOUT)) return;
  int64_t start_ns = record_clock_ns();
  if (clock_steady_ns() >= orphan_retry_ns) stop_all(LONG_DRAIN_TIMEOUT);
  connection_pause(PAUSE_HANDOVER, start_ns, record_clock_ns());
  pthread_mutex_unlock(&hold_lock);
}

bool launch_hold_finish(bool last_chance) {
  finished = true;
  if (!take_hold_lock(last_chance ? COMMAND_TIMEOUT : 0)) return false;
  bool stopped = last_chance ? stop_all(OWN_DRAIN_TIMEOUT) : !pc_sampling_running();
  pthread_mutex_unlock(&hold_lock);
  return stopped;
}

// The call that destroys a context is inside the gate, so no hand-over is under way.
void launch_hold_forget_context(CUcontext context) {
  for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++) {
    if (!context || pc_sampling_context(ordinal) != context) continue;
    int64_t start_ns = record_clock_ns();
    pc_sampling_stop(ordinal);
    connection_pause(PAUSE_HANDOVER, start_ns, record_clock_ns());
    report_stopped(ordinal);
  }
}
