// Runs the library's side of a hold. Only the thread that has hold_lock talks to gpucollect.
#include "collector/inject/control/launch_hold.h"

#include "collector/protocol/record_clock.h"

#define COMMAND_TIMEOUT (3 * SECOND)
#define LISTEN_EVERY (10 * MILLISECOND)
#define OWN_DRAIN_TIMEOUT (500 * MILLISECOND)
// This must stay below the time for which quiesce blocks other threads.
#define LONG_DRAIN_TIMEOUT (8 * SECOND)
#define STOP_RETRY_INTERVAL (20 * SECOND)
#define IDLE_AFTER (200 * MILLISECOND)
#define IDLE_DRAIN_TIMEOUT (2 * MILLISECOND)
// On an idle GPU, an event completes well within this time.
#define IDLE_CHECK_TIMEOUT (100 * MICROSECOND)
// The usual length of a PM sample.
#define SPACING (50 * MICROSECOND)
#define LONG_HOLD (10 * MILLISECOND)

static bool take_hold_lock(struct launch_hold *hold, int64_t timeout_ns) {
  struct timespec deadline = clock_timespec(deadline_after(timeout_ns).monotonic_ns);
  return !pthread_mutex_clocklock(&hold->hold_lock, CLOCK_MONOTONIC, &deadline);
}

// Records the time since the previous call as a pause. It is `costly` unless the GPU spent it on
// work that the program had queued.
static void record_pause(struct launch_hold *hold, enum pause_reason reason, bool costly) {
  int64_t now_ns = record_clock_ns();
  connection_pause(hold->connection, reason, hold->pause_start_ns, now_ns);
  if (costly) hold->cost_ns += now_ns - hold->pause_start_ns;
  hold->pause_start_ns = now_ns;
}

// Reads until the command for the current hold arrives, and notes any hold requests on the way. If
// none arrives in time, it returns COMMAND_GO.
static struct command_message receive_command(struct launch_hold *hold, int64_t timeout_ns) {
  struct message message;
  while (connection_receive(hold->connection, &message, timeout_ns)) {
    hold->unanswered = false;
    const struct command_message *command = message.body;
    const struct hold_request_message *hold_request = message.body;
    if (message.type == MESSAGE_COMMAND && timeout_ns && command->hold == hold->request.hold)
      return *command;
    if (message.type == MESSAGE_HOLD_REQUEST && (uint64_t)hold_request->ordinal < MAX_DEVICES)
      hold->hold_requests[hold_request->ordinal] =
          hold_request->after_sync ? HOLD_REQUEST_AFTER_SYNC : HOLD_REQUEST_NEXT_LAUNCH;
  }
  hold->unanswered = hold->unanswered || timeout_ns;
  return (struct command_message){.kind = COMMAND_GO};
}

static struct command_message send_request(struct launch_hold *hold) {
  if (hold->held.deep)
    hold->request.hazards = replay_safety_hazards(hold->safety, hold->held.ordinal);
  hold->request.pc_sampling_running =
      pc_sampling_context(hold->pc_sampling, (int)hold->request.ordinal) != nullptr;
  struct command_message command = {.kind = COMMAND_GO};
  if (connection_put(hold->connection, MESSAGE_REQUEST, &hold->request,
                     hold->held.deep ? hold->held.symbol : nullptr) &&
      connection_flush(hold->connection, COMMAND_TIMEOUT))
    command = receive_command(hold, COMMAND_TIMEOUT);
  else
    hold->unanswered = true;
  return command;
}

// Ends the hold: reports to gpucollect, unblocks other threads, and releases hold_lock.
static void resume(struct launch_hold *hold, bool succeeded) {
  int ordinal = (int)hold->request.ordinal;
  hold->hold_requests[ordinal] = HOLD_REQUEST_NONE;
  connection_put(
      hold->connection, MESSAGE_RESUME,
      &(struct resume_message){ordinal, pc_sampling_context(hold->pc_sampling, ordinal) != nullptr,
                               hold->cost_ns, succeeded},
      nullptr);
  connection_flush(hold->connection, 0);
  if (is_first_launch(hold->request.reason)) flush_thread_hurry(hold->flusher);
  event_timers_close_gap(hold->timers, hold->idle_since_ns);
  if (hold->request.drained) quiesce_release(hold->quiesce);
  if (hold->cost_ns > LONG_HOLD)
    capture_window_request(hold->window, hold->pause_start_ns, UNKNOWN);
  pthread_mutex_unlock(&hold->hold_lock);
}

// Once all work has ended, its records let gpucollect see which kernels are still undersampled.
static void drain(struct launch_hold *hold, int64_t timeout_ns) {
  CUcontext context =
      pc_sampling_context(hold->pc_sampling, hold->held.ordinal) ?: hold->held.context;
  hold->request.drained = quiesce_drain(hold->quiesce, context, timeout_ns);
  if (!hold->request.drained) return;
  hold->idle_since_ns = hold->quiesce->idle_since_ns;
  event_timers_open_gap(hold->timers, context);
  activity_flush(hold->activity, false);
}

// After a wait the host's caches are cold, which makes the launch call itself slow. So that call is
// taken out of the program's timers too, unless it would be slow anyway.
static bool times_slow_call(const struct launch_hold *hold) {
  return hold->request.has_timers && !is_first_launch(hold->request.reason) &&
         !hold->held.is_graph && !hold->launches_block;
}

// True if the held kernel will run before the hold ends.
static bool launch_runs_kernel(const struct launch_hold *hold) {
  return hold->last_command.kind == COMMAND_TRIAL || hold->last_command.kind == COMMAND_REPLAY ||
         hold->launches_block;
}

// Executes gpucollect's commands. Returns true if the hold must last through the launch.
static bool run_hold(struct launch_hold *hold, const struct launch *launch) {
  int ordinal = launch->ordinal;
  drain(hold, IDLE_CHECK_TIMEOUT);
  for (;;) {
    struct command_message command = hold->last_command = send_request(hold);
    CUcontext sampled = pc_sampling_context(hold->pc_sampling, ordinal);
    first_launch_limit_holds(hold->first_launch, ordinal,
                             (enum further_holds)command.further_holds);
    record_pause(hold,
                 command.kind == COMMAND_GO || command.kind == COMMAND_TRIAL ? PAUSE_COUNTERS
                                                                             : PAUSE_HANDOVER,
                 true);
    if (command.kind == COMMAND_DRAIN && !hold->request.drained) {
      drain(hold, command.timeout_ns);
      record_pause(hold, PAUSE_DRAIN, !hold->request.drained);
      if (!hold->request.drained) pc_sampling_collect(hold->pc_sampling, ordinal);
    } else if (command.kind == COMMAND_STOP_PC_SAMPLING && hold->request.drained) {
      pc_sampling_stop(hold->pc_sampling, ordinal);
      record_pause(hold, PAUSE_HANDOVER, true);
    } else if (command.kind == COMMAND_START_PC_SAMPLING && hold->request.drained && !sampled) {
      pc_sampling_start(hold->pc_sampling, ordinal, launch->context, (int)command.period_log2);
      return true;
    } else if (command.kind == COMMAND_REPLAY && hold->request.drained && !sampled) {
      quiesce_block_without_timeout(hold->quiesce);
      kernel_replay_start(hold->replay, ordinal, launch->context, launch->correlation);
      return true;
    } else {
      return hold->request.drained && (command.kind == COMMAND_TRIAL || times_slow_call(hold));
    }
  }
}

static bool is_requested(struct launch_hold *hold, const struct launch *launch) {
  if ((uint64_t)(launch->time_ns - hold->listened_ns) > LISTEN_EVERY && take_hold_lock(hold, 0)) {
    hold->listened_ns = launch->time_ns;
    receive_command(hold, 0);
    pthread_mutex_unlock(&hold->hold_lock);
  }
  enum hold_request hold_request = hold->hold_requests[launch->ordinal];
  return hold_request == HOLD_REQUEST_NEXT_LAUNCH ||
         (hold_request == HOLD_REQUEST_AFTER_SYNC && launch->after_sync);
}

// A launch that cannot be traced is not counted, so its first traced launch is still held.
static bool must_hold(struct launch_hold *hold, const struct launch *launch,
                      enum hold_reason *reason) {
  if (!capture_window_is_open(hold->window) &&
      !capture_window_takes_requests(hold->window, launch->time_ns))
    return false;
  bool counted = first_launch_count(hold->first_launch, launch->ordinal, launch->key,
                                    launch->is_graph, launch->deep, reason);
  if (is_first_launch(*reason))
    capture_window_request(hold->window, launch->time_ns, launch->correlation);
  if (!counted && launch->since_first_launch_ns < SPACING && launch->one_queue) {
    *reason = HOLD_SPACING;
    counted = true;
  }
  return capture_window_is_open(hold->window) && (counted || is_requested(hold, launch));
}

bool launch_hold_begin(struct launch_hold *hold, const struct launch *launch, bool *was_first) {
  // A launch that is captured into a graph does not run, and a drain would break the capture.
  if (hold->finished || quiesce_capturing(hold->quiesce) || !connection_is_open(hold->connection))
    return false;
  enum hold_reason reason = HOLD_REQUESTED;
  if (!must_hold(hold, launch, &reason)) return false;
  if (!take_hold_lock(
          hold, is_first_launch(reason) || reason == HOLD_SECOND_LAUNCH ? COMMAND_TIMEOUT : 0))
    return false;
  if (hold->unanswered) receive_command(hold, 0);
  if (hold->unanswered || hold->finished) {
    pthread_mutex_unlock(&hold->hold_lock);
    return false;
  }
  hold->request = (struct request_message){hold->request.hold + 1,
                                           launch->ordinal,
                                           reason,
                                           launch->correlation,
                                           .after_sync = launch->after_sync,
                                           .key = (int64_t)launch->key,
                                           .one_queue = launch->one_queue,
                                           .has_timers = hold->timers->in_use,
                                           .syncs = launch->syncs};
  hold->held = *launch;
  hold->pause_start_ns = launch->time_ns;
  hold->cost_ns = 0;
  *was_first = reason == HOLD_FIRST_LAUNCH;
  bool lasts = run_hold(hold, launch);
  if (!lasts)
    resume(hold, false);
  else if (launch_runs_kernel(hold))
    event_timers_close_gap(hold->timers, hold->idle_since_ns);
  return lasts;
}

void launch_hold_release(struct launch_hold *hold, bool launched) {
  bool succeeded = false;
  if (hold->last_command.kind == COMMAND_TRIAL) {
    hold->pause_start_ns = record_clock_ns();
    succeeded = launched && quiesce_await_idle(hold->quiesce, hold->held.context,
                                               deadline_after(hold->last_command.timeout_ns));
    record_pause(hold, PAUSE_DRAIN, false);
  } else if (hold->last_command.kind == COMMAND_REPLAY) {
    succeeded = kernel_replay_finish(hold->replay, launched);
    // CUPTI never completes the record of a replayed launch, so only a forced flush frees its
    // buffer. Forcing would strip the times from unfinished records of other contexts, so it is
    // done only if there are none.
    activity_flush(hold->activity, hold->held.sole_context);
    record_pause(hold, PAUSE_REPLAY, true);
  } else if (hold->last_command.kind != COMMAND_GO) {
    record_pause(hold, PAUSE_HANDOVER, true);
  }
  resume(hold, succeeded);
}

static void report_stopped(struct launch_hold *hold, int ordinal) {
  connection_put(
      hold->connection, MESSAGE_RESUME,
      &(struct resume_message){ordinal, pc_sampling_context(hold->pc_sampling, ordinal) != nullptr,
                               .exiting = hold->finished},
      nullptr);
  connection_flush(hold->connection, 0);
}

// The caller has hold_lock. A pause is recorded only if one of the program's threads was blocked.
static bool stop_without_command(struct launch_hold *hold, int ordinal, int64_t timeout_ns) {
  CUcontext sampled = pc_sampling_context(hold->pc_sampling, ordinal);
  if (!sampled) return true;
  if (quiesce_capturing(hold->quiesce)) return false;
  if (quiesce_drain(hold->quiesce, sampled, timeout_ns)) {
    event_timers_open_gap(hold->timers, sampled);
    bool pushed = driver.cuCtxPushCurrent(sampled) == CUDA_SUCCESS;
    pc_sampling_stop(hold->pc_sampling, ordinal);
    if (pushed) driver.cuCtxPopCurrent(&sampled);
    int64_t waited_since_ns = quiesce_waited_since_ns(hold->quiesce) ?: record_clock_ns();
    event_timers_close_gap(hold->timers, MAX(waited_since_ns, hold->quiesce->idle_since_ns));
    quiesce_release(hold->quiesce);
    report_stopped(hold, ordinal);
  } else {
    pc_sampling_collect(hold->pc_sampling, ordinal);
  }
  if (quiesce_waited_since_ns(hold->quiesce))
    connection_pause(hold->connection, PAUSE_HANDOVER, quiesce_waited_since_ns(hold->quiesce),
                     record_clock_ns());
  return !pc_sampling_context(hold->pc_sampling, ordinal);
}

// The caller has hold_lock. This is for when no more launches will be held.
static bool stop_all(struct launch_hold *hold, int64_t timeout_ns) {
  bool stopped = true;
  for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
    stopped &= stop_without_command(hold, ordinal, timeout_ns);
  if (!stopped) hold->next_stop_attempt = deadline_after(STOP_RETRY_INTERVAL);
  return stopped;
}

void launch_hold_poll(struct launch_hold *hold) {
  if (!take_hold_lock(hold, 0)) return;
  receive_command(hold, 0);
  if (!connection_is_open(hold->connection) || !capture_window_is_open(hold->window)) {
    if (deadline_passed(hold->next_stop_attempt)) stop_all(hold, OWN_DRAIN_TIMEOUT);
  } else if ((uint64_t)(record_clock_ns() - hold->listened_ns) > IDLE_AFTER) {
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
      if (hold->hold_requests[ordinal] && pc_sampling_context(hold->pc_sampling, ordinal) &&
          stop_without_command(hold, ordinal, IDLE_DRAIN_TIMEOUT))
        hold->hold_requests[ordinal] = HOLD_REQUEST_NONE;
  }
  pthread_mutex_unlock(&hold->hold_lock);
}

void launch_hold_end_pc_slots(struct launch_hold *hold) {
  if (!take_hold_lock(hold, COMMAND_TIMEOUT)) return;
  int64_t start_ns = record_clock_ns();
  if (deadline_passed(hold->next_stop_attempt)) stop_all(hold, LONG_DRAIN_TIMEOUT);
  connection_pause(hold->connection, PAUSE_HANDOVER, start_ns, record_clock_ns());
  pthread_mutex_unlock(&hold->hold_lock);
}

bool launch_hold_finish(struct launch_hold *hold, bool last_chance) {
  hold->finished = true;
  if (!take_hold_lock(hold, last_chance ? COMMAND_TIMEOUT : 0)) return false;
  bool stopped =
      last_chance ? stop_all(hold, OWN_DRAIN_TIMEOUT) : !pc_sampling_running(hold->pc_sampling);
  pthread_mutex_unlock(&hold->hold_lock);
  return stopped;
}

// The call that destroys a context counts as in flight, so no sampler switch can be under way.
void launch_hold_forget_context(struct launch_hold *hold, CUcontext context) {
  event_timers_forget_context(hold->timers, context);
  for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++) {
    if (!context || pc_sampling_context(hold->pc_sampling, ordinal) != context) continue;
    int64_t start_ns = record_clock_ns();
    pc_sampling_stop(hold->pc_sampling, ordinal);
    connection_pause(hold->connection, PAUSE_HANDOVER, start_ns, record_clock_ns());
    report_stopped(hold, ordinal);
  }
}
