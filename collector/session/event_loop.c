// Polls every socket from one thread, so the launcher needs no locks.
#include "collector/session/event_loop.h"

#include "collector/cli/progress.h"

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
#define STRAGGLER_GRACE SECOND
#define STRAY_PATIENCE (5 * SECOND)
#define STRAYS_LEFT                                                                                \
  "Some processes outlived the program and had not started CUDA 5 s later, so they are not "       \
  "recorded. To have them, make the program wait for them."
enum { BUSY_POLL_MS = 1, IDLE_POLL_MS = 25 };
// Each GPU has a sampler and a lock. The rest are for the journal and for looking into /proc.
enum { MOST_OWN_DESCRIPTORS = 2 * MAX_DEVICES + 8 };

bool server_open(struct server *server, struct error *error) {
  uint64_t nonce = 0;
  struct sockaddr_un address;
  *server =
      (struct server){.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  bool random = !getentropy(&nonce, sizeof nonce);
  snprintf(server->name, sizeof server->name, "run-%016" PRIx64, nonce);
  socklen_t size = wire_address(&address, server->name);
  return (random && server->listener >= 0 &&
          !bind(server->listener, (struct sockaddr *)&address, size) &&
          !listen(server->listener, SOMAXCONN)) ||
         FAIL(error, "cannot open a socket: %s", strerror(errno));
}

void server_close(struct server *server) {
  close(server->listener);
  free(server->clients.items);
  free(server->polled.items);
}

static bool has_waiting_connection(const struct server *server) {
  return poll(&(struct pollfd){server->listener, POLLIN, 0}, 1, 0) > 0;
}

// The trace's journal, the samplers and their locks need descriptors too. A process that must wait
// for one runs on, and its messages wait in the socket until another process has ended.
static bool has_room(const struct server *server) {
  int lowest_free = fcntl(server->listener, F_DUPFD_CLOEXEC, 0);
  if (lowest_free >= 0) close(lowest_free);
  return lowest_free >= 0 && (lowest_free < server->client_limit || !server->clients.count);
}

static void accept_clients(struct server *server, struct recording *recording) {
  server->is_full = false;
  while (has_waiting_connection(server)) {
    int socket = has_room(server) ? accept4(server->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (socket < 0) {
      server->is_full = server->was_full = true;
      return;
    }
    int64_t pid = UNKNOWN;
    bool trusted = wire_trusted(socket, &pid);
    descendants_connected(&server->descendants, pid, trusted);
    if (!trusted) {
      close(socket);
      continue;
    }
    struct client *client = client_new(socket, pid);
    if (client && ARRAY_PUSH(&server->clients, client)) continue;
    if (client) client_free(client, recording);
    recording_note(recording, NOTE_LOST, "Process %" PRId64 " is not recorded: out of memory.",
                   pid);
  }
}

static void watch(struct server *server, int descriptor) {
  // Without memory to poll it, a descriptor is still read when the wait times out.
  (void)ARRAY_PUSH(&server->polled, (struct pollfd){descriptor, POLLIN, 0});
}

static void wait_for_news(struct server *server, const struct program *program,
                          const struct recording *recording) {
  bool busy = server->descendants.is_close;
  server->polled.count = 0;
  if (!server->is_full) watch(server, server->listener);
  watch(server, recording->spare.socket);
  watch(server, program->signals);
  for (size_t i = 0; i < server->clients.count; i++)
    watch(server, server->clients.items[i]->socket);
  for (size_t device = 0; device < recording->gpu_count; device++) {
    const struct turns *turns = recording->gpus[device];
    watch(server, turns->sampler.socket);
    busy = busy || turns->holds || sampler_is(&turns->sampler, SAMPLER_SAMPLING);
  }
  poll(server->polled.items, server->polled.count, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
}

static void read_clients(struct server *server, struct recording *recording) {
  for (size_t i = server->clients.count; i--;) {
    if (client_read(server->clients.items[i], recording)) continue;
    client_free(server->clients.items[i], recording);
    server->clients.items[i] = server->clients.items[--server->clients.count];
  }
}

static void take_turns(struct server *server, struct recording *recording) {
  int64_t now_ns = clock_steady_ns();
  for (size_t i = 0; i < server->clients.count; i++)
    client_answer(server->clients.items[i], recording, now_ns);
  for (size_t device = 0; recording->sampling && device < recording->gpu_count; device++) {
    bool after_sync = false;
    int64_t process = turns_tick(recording->gpus[device], &after_sync, now_ns);
    for (size_t i = 0; process != UNKNOWN && i < server->clients.count; i++)
      if (server->clients.items[i]->intake.process == process)
        client_summon(server->clients.items[i], (int64_t)device, after_sync);
  }
}

static struct run *stamp_end(struct recording *recording) {
  struct run *run = writer_edit(recording->writer, TABLE_RUN, 0);
  run->end_ns = MAX(0, MIN(clock_record_ns() - recording->epoch_ns, TRACE_MAX_NS));
  return run;
}

static bool commit(struct server *server, struct recording *recording, struct output *output,
                   bool last, struct error *error) {
  bool committed = writer_commit(recording->writer, last, error);
  output_admit_readers(output);
  if (committed) server->stored_launches = recording->launches;
  return committed;
}

static void commit_so_far(struct server *server, struct recording *recording,
                          struct output *output) {
  struct error error;
  stamp_end(recording);
  if (commit(server, recording, output, false, &error) || server->unwritable) return;
  server->unwritable = true;
  fprintf(stderr, "gpucollect: cannot write the trace (%s); the program goes on\n", error.text);
}

static bool commit_now(struct server *server, struct recording *recording, struct output *output,
                       bool last, struct error *error) {
  while (!output_ready_to_commit(output, clock_steady_ns())) clock_sleep(MILLISECOND);
  return commit(server, recording, output, last, error);
}

static void note_shortage(const struct server *server, struct recording *recording) {
  if (server->was_full)
    recording_note(recording, server->is_full ? NOTE_LOST : NOTE_COUNTERS,
                   "The program had more CUDA processes at once than a limit of %d open files "
                   "allows, so some were %s. Raise the limit with ulimit -Hn.",
                   server->descriptor_limit,
                   server->is_full ? "not recorded" : "heard late, and not sampled");
}

// All that was measured is committed before the source lines are resolved, which can be slow.
static bool finish(struct server *server, const struct program *program,
                   struct recording *recording, struct output *output, struct error *error) {
  while (server->clients.count)
    client_free(server->clients.items[--server->clients.count], recording);
  struct run *run = stamp_end(recording);
  run->exit_status = program->pid ? UNKNOWN : program_status(program);
  run->finished = true;
  descendants_finish(&server->descendants, recording);
  note_shortage(server, recording);
  recording_finish_samplers(recording);
  deep_add_notes(&recording->deep, recording->writer);
  if (recording->unusable)
    recording_note(recording, NOTE_LOST,
                   "%" PRId64 " records had impossible times or values and were left out.",
                   recording->unusable);
  struct error cause;
  if (recording->sources.modules.count && commit_now(server, recording, output, false, &cause)) {
    const struct cupti_copy *copy = cupti_copies_for_program(recording->cupti);
    sources_resolve(&recording->sources, copy ? copy->path : "", recording->writer);
  }
  return commit_now(server, recording, output, true, &cause) ||
         FAIL(error, "%s; the last %" PRId64 " of %" PRId64 " launches are not in it", cause.text,
              recording->launches - server->stored_launches, recording->launches);
}

// A process that is connected is waited for. One that is not gets a while to start CUDA.
static bool outlived(struct server *server, struct recording *recording, int64_t now_ns) {
  if (server->clients.count) {
    server->connected_ns = now_ns;
  } else if (!descendants_remain(&server->descendants)) {
    // It may have connected, and ended, since we last looked.
    accept_clients(server, recording);
    return server->clients.count;
  } else if (now_ns - server->connected_ns > STRAY_PATIENCE) {
    recording_note(recording, NOTE_OTHER, STRAYS_LEFT);
    fputs("gpucollect: " STRAYS_LEFT "\n", stderr);
    return false;
  }
  if (now_ns - server->alive_ns > STRAGGLER_GRACE && !server->said_waiting) {
    server->said_waiting = true;
    fputs("gpucollect: waiting for processes that outlived the program; interrupt to stop\n",
          stderr);
  }
  return true;
}

// How long ago the time to record ended. It is negative until then.
static int64_t overdue_ns(const struct recording *recording, int64_t now_ns) {
  return now_ns - recording->began_ns - (recording->plan.until_ns - recording->epoch_ns);
}

static bool goes_on(struct server *server, const struct program *program,
                    struct recording *recording, int64_t now_ns) {
  if (overdue_ns(recording, now_ns) > (server->clients.count ? 2 * LAST_WORK_PATIENCE : 0))
    return false;
  if (!program->pid) return !program->interrupted && outlived(server, recording, now_ns);
  server->alive_ns = server->connected_ns = now_ns;
  return true;
}

// Call once the program has started, which must keep the limit that it was given.
static void allow_many_clients(struct server *server) {
  struct rlimit files = {0};
  getrlimit(RLIMIT_NOFILE, &files);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
  getrlimit(RLIMIT_NOFILE, &files);
  server->descriptor_limit = (int)MIN(files.rlim_cur, INT_MAX);
  server->client_limit =
      server->descriptor_limit - MIN(server->descriptor_limit / 3, MOST_OWN_DESCRIPTORS);
}

bool server_run(struct server *server, struct program *program, struct recording *recording,
                struct output *output, struct error *error) {
  int64_t began_ns = clock_steady_ns(), committed_ns = began_ns, progress_ns = FIRST_PROGRESS,
          now_ns;
  server->alive_ns = server->connected_ns = began_ns;
  server->descendants = (struct descendants){server->name, program->pid};
  allow_many_clients(server);
  do {
    wait_for_news(server, program, recording);
    recording->steady_offset_ns = clock_offset_ns(clock_of_records, CLOCK_MONOTONIC);
    program_read_signals(program);
    accept_clients(server, recording);
    sampler_next(&recording->spare, 0);
    for (size_t device = 0; device < recording->gpu_count; device++)
      recording_read_sampler(recording, device);
    read_clients(server, recording);
    take_turns(server, recording);
    now_ns = clock_steady_ns();
    if (overdue_ns(recording, now_ns) < 0) descendants_watch(&server->descendants, now_ns);
    if (now_ns - committed_ns >= COMMIT_EVERY && output_ready_to_commit(output, now_ns)) {
      committed_ns = now_ns;
      commit_so_far(server, recording, output);
    }
    if (now_ns - began_ns >= progress_ns) {
      summary_progress(recording, now_ns - began_ns);
      progress_ns = 2 * MAX(progress_ns, now_ns - began_ns);
    }
  } while (goes_on(server, program, recording, now_ns));
  return finish(server, program, recording, output, error);
}
