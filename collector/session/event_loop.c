// Polls every socket from one thread, so gpucollect needs no locks.
#include "collector/session/event_loop.h"

#include "collector/cli/progress.h"
#include "collector/scheduler/policy.h"
#include "collector/session/second_run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#define COMMIT_EVERY (500 * MILLISECOND)
#define FIRST_PROGRESS (2 * SECOND)
#define WAITING_NOTICE_DELAY SECOND
#define ORPHAN_TIMEOUT (5 * SECOND)
#define ORPHANS_LEFT                                                                               \
  "Some processes outlived the program and had not started CUDA 5 s later, so they are not "       \
  "recorded. To have them, make the program wait for them."
enum { BUSY_POLL_MS = 1, IDLE_POLL_MS = 25 };
// Each GPU has a sampler and a lock. The rest are for the journal and for looking into /proc.
enum { MOST_OWN_DESCRIPTORS = 2 * MAX_DEVICES + 8 };

bool event_loop_open(struct event_loop *loop, struct error *error) {
  uint64_t nonce = 0;
  struct sockaddr_un address;
  *loop = (struct event_loop){.listener =
                                  socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  bool random = !getentropy(&nonce, sizeof nonce);
  snprintf(loop->name, sizeof loop->name, "run-%016" PRIx64, nonce);
  socklen_t size = framing_address(&address, loop->name);
  return (random && loop->listener >= 0 &&
          !bind(loop->listener, (struct sockaddr *)&address, size) &&
          !listen(loop->listener, SOMAXCONN)) ||
         FAIL(error, "cannot open a socket: %s", strerror(errno));
}

void event_loop_close(struct event_loop *loop) {
  close(loop->listener);
  free(loop->connections.items);
  free(loop->polled.items);
}

static bool has_waiting_connection(const struct event_loop *loop) {
  return poll(&(struct pollfd){loop->listener, POLLIN, 0}, 1, 0) > 0;
}

// The trace's journal, the samplers and their locks need descriptors too. A process that must wait
// for one runs on, and its messages wait in the socket until another process has ended.
static bool has_room(const struct event_loop *loop) {
  int lowest_free = fcntl(loop->listener, F_DUPFD_CLOEXEC, 0);
  if (lowest_free >= 0) close(lowest_free);
  return lowest_free >= 0 && (lowest_free < loop->connection_limit || !loop->connections.count);
}

static void accept_connections(struct event_loop *loop, struct session *session) {
  loop->is_full = false;
  while (has_waiting_connection(loop)) {
    int socket = has_room(loop) ? accept4(loop->listener, nullptr, nullptr, SOCK_CLOEXEC) : -1;
    if (socket < 0) {
      loop->is_full = loop->was_full = true;
      return;
    }
    int64_t pid = UNKNOWN;
    bool trusted = framing_peer_is_trusted(socket, &pid);
    descendants_connected(&loop->descendants, pid, trusted);
    if (!trusted) {
      close(socket);
      continue;
    }
    struct connection *connection = connection_new(socket, pid);
    if (connection && ARRAY_PUSH(&loop->connections, connection)) continue;
    if (connection) connection_free(connection, session);
    session_note(session, NOTE_LOST, "Process %" PRId64 " is not recorded: out of memory.", pid);
  }
}

static void watch(struct event_loop *loop, int descriptor) {
  // Without memory to poll it, a descriptor is still read when the wait times out.
  (void)ARRAY_PUSH(&loop->polled, (struct pollfd){descriptor, POLLIN, 0});
}

static void wait_for_events(struct event_loop *loop, const struct child *child,
                            const struct session *session) {
  bool busy = loop->descendants.scans_fast;
  loop->polled.count = 0;
  if (!loop->is_full) watch(loop, loop->listener);
  watch(loop, session->spare.socket);
  watch(loop, child->signals);
  for (size_t i = 0; i < loop->connections.count; i++)
    watch(loop, loop->connections.items[i]->socket);
  for (size_t device = 0; device < session->gpu_count; device++) {
    const struct gpu *gpu = session->gpus[device];
    watch(loop, gpu->sampler.socket);
    busy = busy || scheduler_is_busy(&gpu->scheduler);
  }
  poll(loop->polled.items, loop->polled.count, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
}

static void read_connections(struct event_loop *loop, struct session *session) {
  for (size_t i = loop->connections.count; i--;) {
    if (connection_read(loop->connections.items[i], session)) continue;
    connection_free(loop->connections.items[i], session);
    loop->connections.items[i] = loop->connections.items[--loop->connections.count];
  }
}

static void run_schedulers(struct event_loop *loop, struct session *session) {
  int64_t now_ns = clock_steady_ns();
  for (size_t device = 0; session->sampling && device < session->gpu_count; device++)
    for (struct actions actions = {.send = SEND_COMMAND}; actions.send == SEND_COMMAND;) {
      actions = gpu_tick(session->gpus[device], now_ns);
      for (size_t i = 0; actions.send && i < loop->connections.count; i++)
        if (loop->connections.items[i]->ingest.process == actions.process)
          connection_send(loop->connections.items[i], (int64_t)device, &actions);
    }
}

static struct run *stamp_end(struct session *session) {
  struct run *run = writer_edit(session->writer, TABLE_RUN, 0);
  if (!is_second_run(session))
    run->end_ns = MAX(0, MIN(record_clock_ns() - session->epoch_ns, TRACE_MAX_NS));
  return run;
}

static bool commit(struct event_loop *loop, struct session *session, struct output_file *output,
                   bool last, struct error *error) {
  bool committed = writer_commit(session->writer, last, error);
  output_file_admit_readers(output);
  if (committed) loop->stored_launches = session->launches;
  return committed;
}

static void commit_so_far(struct event_loop *loop, struct session *session,
                          struct output_file *output) {
  struct error error;
  stamp_end(session);
  if (commit(loop, session, output, false, &error) || loop->unwritable) return;
  loop->unwritable = true;
  fprintf(stderr, "gpucollect: cannot write the trace (%s); the program goes on\n", error.text);
}

static bool commit_now(struct event_loop *loop, struct session *session, struct output_file *output,
                       bool last, struct error *error) {
  while (!output_file_ready_to_commit(output, clock_steady_ns())) clock_sleep(MILLISECOND);
  return commit(loop, session, output, last, error);
}

static void note_unrecorded(void *session, const char *name, int64_t pid, const char *cause) {
  session_note(session, NOTE_LOST, "%s (pid %" PRId64 ") used CUDA, but is not recorded: %s.", name,
               pid, cause);
}

static void note_shortage(const struct event_loop *loop, struct session *session) {
  if (loop->was_full)
    session_note(session, loop->is_full ? NOTE_LOST : NOTE_COUNTERS,
                 "The program had more CUDA processes at once than a limit of %d open files "
                 "allows, so some were %s. Raise the limit with ulimit -Hn.",
                 loop->descriptor_limit,
                 loop->is_full ? "not recorded" : "heard late, and not sampled");
}

// All that was measured is committed before the source lines are resolved, which can be slow.
static bool finish(struct event_loop *loop, struct session *session, struct output_file *output,
                   struct error *error) {
  descendants_finish(&loop->descendants, note_unrecorded, session);
  note_shortage(loop, session);
  session_finish_samplers(session);
  replay_policy_add_notes(&session->replay, session->writer);
  if (session->unusable)
    session_note(session, NOTE_LOST,
                 "%" PRId64 " records had impossible times or values and were left out.",
                 session->unusable);
  struct error cause;
  if ((session->sources.modules.count || session->native.sites.count) &&
      commit_now(loop, session, output, false, &cause)) {
    native_frames_resolve(&session->native, session->folder, session->writer);
    const struct cupti_copy *copy = cupti_copies_for_program(session->cupti);
    source_lines_resolve(&session->sources, copy ? copy->path : "", session->writer);
  }
  return commit_now(loop, session, output, true, &cause) ||
         FAIL(error, "%s; the last %" PRId64 " of %" PRId64 " launches are not in it", cause.text,
              session->launches - loop->stored_launches, session->launches);
}

// Returns how long ago the time to record ended. It is negative until then.
static int64_t overdue_ns(const struct session *session, int64_t now_ns) {
  return now_ns - session->began_ns - (session->plan.until_ns - session->epoch_ns);
}

enum end_reason {
  NOT_ENDED,
  END_TIME_IS_UP,     // --duration has passed, and connected processes have had time to flush
  END_INTERRUPTED,    // the program has ended, and then a signal came
  END_ALL_EXITED,     // the program and all its descendants have ended
  END_ORPHANS_REMAIN, // descendants outlived the program, but did not start CUDA in time
};

// Every condition that ends the loop. It changes nothing. A connected process is always waited for,
// and one that has not connected gets until `orphan_deadline` to start CUDA.
static enum end_reason end_reason(const struct event_loop *loop, const struct child *child,
                                  const struct session *session, int64_t now_ns) {
  if (overdue_ns(session, now_ns) > (loop->connections.count ? 2 * policy.last_work_timeout_ns : 0))
    return END_TIME_IS_UP;
  if (child->pid) return NOT_ENDED;
  if (child->interrupted) return END_INTERRUPTED;
  if (loop->connections.count) return NOT_ENDED;
  if (!descendants_remain(&loop->descendants))
    // A process may have connected and ended since the last accept.
    return !loop->is_full && has_waiting_connection(loop) ? NOT_ENDED : END_ALL_EXITED;
  return deadline_passed(loop->orphan_deadline) ? END_ORPHANS_REMAIN : NOT_ENDED;
}

// Both deadlines count from when there was last something to wait for.
static void renew_deadlines(struct event_loop *loop, bool program_runs) {
  if (program_runs) loop->notice_deadline = deadline_after(WAITING_NOTICE_DELAY);
  if (program_runs || loop->connections.count)
    loop->orphan_deadline = deadline_after(ORPHAN_TIMEOUT);
}

static void say_if_waiting(struct event_loop *loop) {
  if (loop->said_waiting || !deadline_passed(loop->notice_deadline)) return;
  loop->said_waiting = true;
  fputs("gpucollect: waiting for processes that outlived the program; interrupt to stop\n", stderr);
}

static void raise_descriptor_limit(struct event_loop *loop) {
  struct rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
  getrlimit(RLIMIT_NOFILE, &files);
  loop->descriptor_limit = (int)MIN(files.rlim_cur, INT_MAX);
  loop->connection_limit =
      loop->descriptor_limit - MIN(loop->descriptor_limit / 3, MOST_OWN_DESCRIPTORS);
}

// Serves one run of the program.
static void serve(struct event_loop *loop, struct child *child, struct session *session,
                  struct output_file *output) {
  int64_t began_ns = clock_steady_ns(), committed_ns = began_ns, progress_ns = FIRST_PROGRESS;
  enum end_reason end = NOT_ENDED;
  renew_deadlines(loop, true);
  loop->descendants.program_pid = child->pid;
  while (end == NOT_ENDED) {
    wait_for_events(loop, child, session);
    session->steady_offset_ns = clock_offset_ns(record_clock, CLOCK_MONOTONIC);
    child_read_signals(child);
    accept_connections(loop, session);
    pm_sampler_next(&session->spare, 0);
    for (size_t device = 0; device < session->gpu_count; device++)
      session_read_sampler(session, device);
    read_connections(loop, session);
    if (loop->is_full) accept_connections(loop, session); // A descriptor may have become free.
    run_schedulers(loop, session);
    int64_t now_ns = clock_steady_ns();
    if (overdue_ns(session, now_ns) < 0 && !is_second_run(session))
      descendants_watch(&loop->descendants, now_ns);
    if (now_ns - committed_ns >= COMMIT_EVERY && output_file_ready_to_commit(output, now_ns)) {
      committed_ns = now_ns;
      commit_so_far(loop, session, output);
    }
    if (now_ns - began_ns >= progress_ns && !is_second_run(session)) {
      progress_update(session, now_ns - began_ns);
      progress_ns = 2 * MAX(progress_ns, now_ns - began_ns);
    }
    renew_deadlines(loop, child->pid);
    end = end_reason(loop, child, session, now_ns);
    if (end == NOT_ENDED && !child->pid) say_if_waiting(loop);
  }
  if (end == END_ORPHANS_REMAIN) {
    session_note(session, NOTE_OTHER, ORPHANS_LEFT);
    fputs("gpucollect: " ORPHANS_LEFT "\n", stderr);
  }
  while (loop->connections.count)
    connection_free(loop->connections.items[--loop->connections.count], session);
}

bool event_loop_run(struct event_loop *loop, struct child *child, struct session *session,
                    struct output_file *output, struct error *error) {
  loop->descendants = (struct descendants){loop->name};
  raise_descriptor_limit(loop);
  serve(loop, child, session, output);
  struct run *run = stamp_end(session);
  run->exit_status = child->pid ? UNKNOWN : child_status(child);
  run->finished = true;
  if (second_run_start(session, child)) {
    serve(loop, child, session, output);
    second_run_finish(session, child);
  }
  return finish(loop, session, output, error);
}
