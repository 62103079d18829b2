// Polls every socket from one thread, so the launcher needs no locks.
#include "collector/server.h"

#include "collector/strays.h"
#include "collector/summary.h"

#include <errno.h>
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

static void accept_clients(struct server *server, struct recording *recording) {
  for (int socket; (socket = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
    int64_t pid;
    if (!wire_trusted(socket, &pid)) {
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
  bool busy = false;
  server->polled.count = 0;
  watch(server, server->listener);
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
  int64_t now_ns = clock_record_ns();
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

static void commit(struct server *server, struct recording *recording) {
  struct error error;
  stamp_end(recording);
  if (writer_commit(recording->writer, false, &error)) {
    server->stored_launches = recording->launches;
  } else if (!server->unwritable) {
    server->unwritable = true;
    fprintf(stderr, "gpucollect: cannot write the trace (%s); the program goes on\n", error.text);
  }
}

static bool finish(struct server *server, const struct program *program,
                   struct recording *recording, struct error *error) {
  while (server->clients.count)
    client_free(server->clients.items[--server->clients.count], recording);
  struct run *run = stamp_end(recording);
  run->exit_status = program->pid ? UNKNOWN : program_status(program);
  run->finished = true;
  recording_finish_samplers(recording);
  deep_add_notes(&recording->deep, recording->writer);
  sources_resolve(&recording->sources, recording->writer);
  if (recording->unusable)
    recording_note(recording, NOTE_LOST,
                   "%" PRId64 " records had impossible times or values and were left out.",
                   recording->unusable);
  struct error cause;
  return writer_commit(recording->writer, true, &cause) ||
         FAIL(error, "%s; the last %" PRId64 " of %" PRId64 " launches are not in it", cause.text,
              recording->launches - server->stored_launches, recording->launches);
}

// A process that is connected is waited for. One that is not gets a while to start CUDA.
static bool outlived(struct server *server, struct recording *recording, int64_t now_ns) {
  if (server->clients.count) {
    server->connected_ns = now_ns;
  } else if (!strays_remain(server->name)) {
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

static bool goes_on(struct server *server, const struct program *program,
                    struct recording *recording, int64_t now_ns) {
  int64_t overdue_ns = clock_record_ns() - recording->plan.until_ns;
  if (overdue_ns > (server->clients.count ? 2 * LAST_WORK_PATIENCE : 0)) return false;
  if (!program->pid) return !program->interrupted && outlived(server, recording, now_ns);
  server->alive_ns = server->connected_ns = now_ns;
  return true;
}

// Call once the program has started, which must keep the limit that it was given.
static void allow_many_clients(void) {
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files)) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

bool server_run(struct server *server, struct program *program, struct recording *recording,
                struct error *error) {
  int64_t began_ns = clock_steady_ns(), committed_ns = began_ns, progress_ns = FIRST_PROGRESS,
          now_ns;
  server->alive_ns = server->connected_ns = began_ns;
  allow_many_clients();
  do {
    wait_for_news(server, program, recording);
    program_read_signals(program);
    accept_clients(server, recording);
    for (size_t device = 0; device < recording->gpu_count; device++)
      recording_read_sampler(recording, device);
    read_clients(server, recording);
    take_turns(server, recording);
    now_ns = clock_steady_ns();
    if (now_ns - committed_ns >= COMMIT_EVERY) {
      committed_ns = now_ns;
      commit(server, recording);
    }
    if (now_ns - began_ns >= progress_ns) {
      summary_progress(recording, now_ns - began_ns);
      progress_ns = 2 * MAX(progress_ns, now_ns - began_ns);
    }
  } while (goes_on(server, program, recording, now_ns));
  return finish(server, program, recording, error);
}
