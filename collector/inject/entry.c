// The library's entry points, and the one `struct agent` that holds its state.
//
// The driver calls InitializeInjection from inside the program's cuInit. NVTX calls
// InitializeInjectionNvtx2 when the program first uses it, which may be earlier.
#include "collector/inject/trace/driver_callbacks.h"
#include "collector/inject/trace/nvtx.h"
#include "collector/protocol/rank_env.h"
#include "collector/protocol/record_clock.h"
#include "collector/protocol/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BYE_TIMEOUT (5 * SECOND)
#define TEARDOWN_TIMEOUT (2 * SECOND)
#define EXIT_TIMEOUT (10 * SECOND)
// A signal handler may call exit in the middle of a driver call. That call never returns and may
// hold a lock that the last flush needs, so the wait is shorter.
#define INTERRUPTED_EXIT_TIMEOUT (2 * SECOND)

int InitializeInjection(void);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

struct agent {
  atomic_flag started;
  _Atomic int64_t exit_ns; // when the program began to exit, or 0
  bool has_settings;
  struct settings settings;
  struct error settings_error;

  struct connection connection;
  struct activity activity;
  struct capture_window window;
  struct devices devices;
  struct driver_callbacks callbacks;
  struct event_timers timers;
  struct first_launch first_launch;
  struct flush_thread flusher;
  struct graphs graphs;
  struct kernel_replay replay;
  struct launch_hold hold;
  struct module_cache modules;
  struct nvtx nvtx;
  struct pc_sampling pc_sampling;
  struct quiesce quiesce;
  struct replay_safety safety;
  struct sites sites;
  struct torch_profiler torch_profiler;
};

// It is never freed, because the program's threads can be in a callback until the process is gone.
// Only the entry points, and the callbacks that get no user pointer, refer to it by name.
static struct agent the_agent;
static pthread_once_t initialized = PTHREAD_ONCE_INIT;

static void CUPTIAPI on_buffer_request(uint8_t **buffer, size_t *size, size_t *max_records) {
  activity_buffers_lend(&the_agent.activity.buffers, buffer, size, max_records);
}

static void CUPTIAPI on_buffer_complete(CUcontext context, uint32_t stream, uint8_t *buffer,
                                        size_t size, size_t used) {
  activity_take_buffer(&the_agent.activity, context, stream, buffer, size, used);
}

static void CUPTIAPI on_module(const void *start, size_t size, uint64_t *checksum) {
  module_cache_add(&the_agent.modules, start, size, checksum);
}

static void before_fork(void) { connection_before_fork(&the_agent.connection); }
static void after_fork(void) { connection_after_fork(&the_agent.connection); }
static void after_fork_in_child(void) { connection_after_fork_in_child(&the_agent.connection); }

// Gives each part pointers to the parts that it uses. The large ones are set member by member,
// since a temporary copy could overflow a small stack of the program's.
static void link_parts(struct agent *agent) {
  struct connection *connection = &agent->connection;
  *connection = (struct connection){.outbox_lock = PTHREAD_MUTEX_INITIALIZER,
                                    .send_lock = PTHREAD_MUTEX_INITIALIZER};
  agent->activity.connection = connection;
  pthread_mutex_init(&agent->timers.lock, nullptr);
  agent->nvtx.connection = connection;
  agent->torch_profiler.connection = connection;
  agent->devices = (struct devices){connection, PTHREAD_MUTEX_INITIALIZER};
  agent->graphs = (struct graphs){PTHREAD_MUTEX_INITIALIZER};
  agent->modules = (struct module_cache){connection, PTHREAD_MUTEX_INITIALIZER};
  agent->replay = (struct kernel_replay){connection, .metrics_ordinal = UNKNOWN};
  agent->flusher = (struct flush_thread){connection, &agent->activity};
  agent->window = (struct capture_window){connection, &agent->activity, &agent->pc_sampling};

  sites_link(&agent->sites, connection, &agent->window);

  agent->pc_sampling.connection = connection;
  agent->pc_sampling.activity = &agent->activity;
  agent->pc_sampling.modules = &agent->modules;

  agent->hold = (struct launch_hold){.connection = connection,
                                     .activity = &agent->activity,
                                     .window = &agent->window,
                                     .timers = &agent->timers,
                                     .first_launch = &agent->first_launch,
                                     .flusher = &agent->flusher,
                                     .replay = &agent->replay,
                                     .pc_sampling = &agent->pc_sampling,
                                     .quiesce = &agent->quiesce,
                                     .safety = &agent->safety,
                                     .launches_block =
                                         strtol(getenv("CUDA_LAUNCH_BLOCKING") ?: "", nullptr, 10),
                                     .hold_lock = PTHREAD_MUTEX_INITIALIZER};

  struct driver_callbacks *callbacks = &agent->callbacks;
  callbacks->connection = connection;
  callbacks->activity = &agent->activity;
  callbacks->window = &agent->window;
  callbacks->devices = &agent->devices;
  callbacks->timers = &agent->timers;
  callbacks->graphs = &agent->graphs;
  callbacks->hold = &agent->hold;
  callbacks->pc_sampling = &agent->pc_sampling;
  callbacks->quiesce = &agent->quiesce;
  callbacks->safety = &agent->safety;
  callbacks->sites = &agent->sites;
  callbacks->torch_profiler = &agent->torch_profiler;
}

// The settings are fetched here, and not when CUDA starts, because an NVTX range may need the
// records' clock before then.
static void initialize(void) {
  struct agent *agent = &the_agent;
  link_parts(agent);
  agent->has_settings =
      settings_fetch(&agent->settings, getenv(ENV_SOCKET) ?: "", &agent->settings_error);
  if (agent->has_settings) record_clock = (clockid_t)agent->settings.message.clock;
  if (agent->settings.message.sites) agent->nvtx.xla = &agent->sites.xla;
  pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

// A flush does not wait for a gpucollect that has stalled before, so this tries again and again.
static void send_bye(struct connection *connection) {
  connection_put(connection, MESSAGE_BYE, &(struct bye_message){}, nullptr);
  struct deadline deadline = deadline_after(BYE_TIMEOUT);
  while (!connection_flush(connection, MILLISECOND) && connection_is_open(connection) &&
         !deadline_passed(deadline))
    clock_sleep(MILLISECOND);
}

// Runs in the flush thread. Returns false once nothing more will be recorded, the traced work has
// ended, and neither a hold nor PC sampling is under way.
static bool agent_poll(void *context) {
  struct agent *agent = context;
  int64_t now_ns = record_clock_ns();
  capture_window_update(&agent->window, now_ns, UNKNOWN);
  launch_hold_poll(&agent->hold);
  bool past = capture_window_is_past(&agent->window, now_ns) &&
              (activity_buffers_all_returned(&agent->activity.buffers) ||
               capture_window_is_past(&agent->window,
                                      now_ns - agent->settings.message.last_work_timeout_ns));
  return (connection_is_open(&agent->connection) && !past) ||
         !launch_hold_finish(&agent->hold, false);
}

// The flush thread's last act: it sends the remaining records. Unless the program is exiting, it
// also unsubscribes from CUPTI, so that the program goes on at full speed.
static void agent_stop(void *context) {
  struct agent *agent = context;
  bool exiting = agent->exit_ns;
  driver_callbacks_finish(&agent->callbacks);
  sites_stop(&agent->sites, exiting);
  launch_hold_finish(&agent->hold, true);
  if (!exiting) activity_stop(&agent->activity);
  activity_flush(&agent->activity, true);
  if (exiting) connection_pause(&agent->connection, PAUSE_SETUP, agent->exit_ns, record_clock_ns());
  capture_window_finish(&agent->window);
  send_bye(&agent->connection);
  if (exiting) return;
  driver_callbacks_unsubscribe(&agent->callbacks);
  connection_close(&agent->connection);
}

static void on_program_exit(void) {
  struct agent *agent = &the_agent;
  if (connection_is_inherited(&agent->connection)) return;
  agent->exit_ns = record_clock_ns();
  quiesce_announce_exit(&agent->quiesce, (struct deadline){INT64_MAX});
  flush_thread_stop(&agent->flusher,
                    driver_callbacks_in_call() ? INTERRUPTED_EXIT_TIMEOUT : EXIT_TIMEOUT);
  quiesce_announce_exit(&agent->quiesce, deadline_after(TEARDOWN_TIMEOUT));
}

static bool load_libraries(const struct agent *agent, struct error *error) {
  if (!agent->has_settings) return FAIL(error, "%s", agent->settings_error.text);
  enum cupti_use use = agent->settings.message.sampling ? FOR_PC_SAMPLING : FOR_TRACING;
  return loader_load_driver(error) && loader_load_cupti(use, agent->settings.cupti_path, error);
}

static struct hello_message make_hello(void) {
  return (struct hello_message){cupti_in_use.version,
                                driver.cuDriverGetVersion ? loader_driver_version() : UNKNOWN,
                                rank_env_read().rank};
}

// A process that cannot be traced still connects, so that the trace can say why.
static void agent_start(struct agent *agent) {
  struct connection *connection = &agent->connection;
  const struct settings_message *settings = &agent->settings.message;
  if (agent->has_settings && !capture_window_plan(&agent->window, settings)) {
    connection_close(connection);
    return;
  }
  int64_t start_ns = record_clock_ns();
  struct error error, unreachable;
  bool loaded = load_libraries(agent, &error);
  struct hello_message hello = make_hello();
  if (!connection_open(connection, &hello, &unreachable)) {
    fprintf(stderr, "gpucollect: %s (pid %d) is not recorded: %s\n", program_invocation_short_name,
            getpid(), unreachable.text);
    return;
  }
  if (loaded)
    connection_put(connection, MESSAGE_CUPTI, &(struct cupti_message){cupti_in_use.version},
                   cupti_in_use.path);
  // The callback for the end of cuInit undoes this.
  if (settings->deep) replay_safety_starting_helpers(true);
  // Subscribing comes first. It fails if another profiler is active, and then that profiler's
  // buffer callbacks must not be replaced by ours.
  bool subscribed = loaded && driver_callbacks_start(&agent->callbacks, settings, &error);
  if (!subscribed || !activity_start(on_buffer_request, on_buffer_complete, &error) ||
      !capture_window_begin(&agent->window, &error)) {
    connection_note(connection, NOTE_LOST, "The GPU work of %s could not be traced: %s.",
                    program_invocation_short_name, error.text);
    if (subscribed) {
      activity_stop(&agent->activity);
      driver_callbacks_unsubscribe(&agent->callbacks);
    }
    replay_safety_starting_helpers(false);
    send_bye(connection);
    connection_close(connection);
    return;
  }
  module_cache_watch(&agent->modules, on_module);
  torch_profiler_find(&agent->torch_profiler);
  if (settings->sites) sites_start(&agent->sites);
  flush_thread_start(&agent->flusher, (struct flush_thread_hooks){driver_callbacks_ignore_thread,
                                                                  agent_poll, agent_stop, agent});
  atexit(on_program_exit);
  connection_pause(connection, PAUSE_SETUP, start_ns, record_clock_ns());
  connection_flush(connection, 0);
}

// It always reports success, since a failure of the profiler must not make the program fail.
int InitializeInjection(void) {
  if (!getenv(ENV_SOCKET) || atomic_flag_test_and_set(&the_agent.started)) return 1;
  int saved_errno = errno;
  pthread_once(&initialized, initialize);
  agent_start(&the_agent);
  errno = saved_errno;
  return 1;
}

// Each library in the program that uses NVTX has its own function tables, and calls this once.
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *exports = get_table(NVTX_ETID_CALLBACKS);
  if (!exports || !getenv(ENV_SOCKET)) return 0;
  int saved_errno = errno;
  pthread_once(&initialized, initialize);
  nvtx_install(&the_agent.nvtx, exports);
  errno = saved_errno;
  return 1;
}
