// A process belongs to the program if its parent does, or if its environment has our socket's name.
// Becoming a subreaper would identify orphans too, but would hang a daemon that waits for its
// parent to become init.
#include "collector/process/descendants.h"

#include "collector/cuda/driver_threads.h"
#include "collector/protocol/messages.h"
#include "schema/base/clock.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Starting CUDA and creating a context takes several times this long, so the scans cannot miss a
// process that does so. The context may then last only a moment, so scans speed up for a while.
#define SHORTEST_SCAN_INTERVAL (50 * MILLISECOND)
#define FAST_SCAN_INTERVAL MILLISECOND
#define FAST_SCAN_PERIOD (3 * SECOND)
#define EXEC_TIMEOUT (20 * MILLISECOND)
// On a machine with very many processes, scans take no more than a hundredth of a core.
enum { INTERVAL_IN_SCAN_TIMES = 100 };
enum { FIELDS_FROM_NAME_TO_PARENT = 2, FIELDS_FROM_NAME_TO_START = 20, MOST_GENERATIONS = 256 };

// A process only ever moves down this list.
enum process_state { UNRELATED, DESCENDANT, STARTED_CUDA, HAS_CONTEXT, ACCOUNTED_FOR };

struct process_status {
  char name[32];
  int64_t parent, start; // the start is in ticks since boot, or UNKNOWN if the process is gone
};

struct unrecorded {
  int64_t pid;
  struct process_status status;
  const char *cause;
};

static FILE *open_about(int64_t pid, const char *name) {
  char path[NAME_MAX + 64];
  snprintf(path, sizeof path, "/proc/%" PRId64 "/%s", pid, name);
  return fopen(path, "re");
}

static void read_about(int64_t pid, const char *name, char *text, size_t size) {
  FILE *file = open_about(pid, name);
  text[file ? fread(text, 1, size - 1, file) : 0] = 0;
  if (file) fclose(file);
}

static int64_t field_after(const char *name_end, int fields) {
  while (name_end && fields--) name_end = strchr(name_end + 1, ' ');
  return name_end ? strtoll(name_end, nullptr, 10) : UNKNOWN;
}

static struct process_status status_of(int64_t pid) {
  char line[1024];
  read_about(pid, "stat", line, sizeof line);
  const char *name = strchr(line, '('), *end = strrchr(line, ')');
  struct process_status status = {"", field_after(end, FIELDS_FROM_NAME_TO_PARENT),
                                  field_after(end, FIELDS_FROM_NAME_TO_START)};
  if (name && end)
    snprintf(status.name, sizeof status.name, "%.*s", (int)(end - name - 1), name + 1);
  return status;
}

// A process that is older than gpucollect cannot be a descendant. It is ruled out first, because
// reading the environment of a hung process would hang too.
static bool is_older_than_us(const struct process_status *status) {
  static int64_t own_start;
  own_start = own_start ?: status_of(getpid()).start;
  return status->start < own_start;
}

static bool has_our_variable(const struct descendants *descendants, int64_t pid) {
  char wanted[128], *variable = nullptr;
  snprintf(wanted, sizeof wanted, ENV_SOCKET "=%s", descendants->socket_name);
  FILE *file = open_about(pid, "environ");
  size_t size = 0;
  bool found = false;
  while (file && !found && getdelim(&variable, &size, 0, file) > 0)
    found = !strcmp(variable, wanted);
  free(variable);
  if (file) fclose(file);
  return found;
}

static bool is_descendant(const struct descendants *descendants, int64_t pid) {
  for (int generation = 0; generation < MOST_GENERATIONS; generation++) {
    int64_t known = hashmap_find(&descendants->states, &pid, sizeof pid);
    if (known != UNKNOWN) return known != UNRELATED;
    if (pid == descendants->program_pid) return true;
    struct process_status status = status_of(pid);
    if (is_older_than_us(&status)) return false;
    // The environment counts only for an orphan, whose parent is now an older process.
    struct process_status parent = status_of(status.parent);
    if (is_older_than_us(&parent)) return has_our_variable(descendants, pid);
    pid = status.parent;
  }
  return false;
}

// The next process or thread in a folder of /proc, or 0 at its end.
static int64_t next_id(DIR *folder) {
  int64_t id = 0;
  for (struct dirent *entry; folder && !id && (entry = readdir(folder));)
    id = strtoll(entry->d_name, nullptr, 10);
  return id;
}

// Tells how far a process has got with CUDA by the names of its threads, which any user may read.
static enum process_state state_of(int64_t pid) {
  char path[64], name[32];
  snprintf(path, sizeof path, "/proc/%" PRId64 "/task", pid);
  DIR *threads = opendir(path);
  enum process_state found = DESCENDANT;
  for (int64_t thread; found != HAS_CONTEXT && (thread = next_id(threads));) {
    snprintf(path, sizeof path, "task/%" PRId64 "/comm", thread);
    if (thread == pid) continue;
    read_about(pid, path, name, sizeof name);
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn stops at the final zero.
    name[strcspn(name, "\n")] = 0;
    if (is_driver_thread(name)) found = is_context_thread(name) ? HAS_CONTEXT : STARTED_CUDA;
  }
  if (threads) closedir(threads);
  return found;
}

static const char *cause_of(const struct descendants *descendants, int64_t pid) {
  char path[64];
  struct stat folder;
  snprintf(path, sizeof path, "/proc/%" PRId64, pid);
  if (!stat(path, &folder) && folder.st_uid != geteuid())
    return "it runs as another user. Run gpucollect as that user, as in: sudo gpucollect PROGRAM";
  if (!has_our_variable(descendants, pid))
    return "it was started without our environment variables, as by env -i. Put gpucollect after "
           "the command that clears them";
  return "it did not load libgpucollect.so, or could not reach gpucollect. See that it keeps "
         "CUDA_INJECTION64_PATH, and start gpucollect inside any container or sandbox";
}

static void add_unrecorded(struct descendants *descendants, int64_t pid) {
  struct unrecorded process = {pid, status_of(pid), cause_of(descendants, pid)};
  (void)ARRAY_PUSH(&descendants->unrecorded, process);
}

void descendants_watch(struct descendants *descendants, int64_t now_ns) {
  if (now_ns < descendants->next_scan_ns) return;
  int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
  struct hashmap seen = {};
  bool is_starting = false;
  DIR *processes = opendir("/proc");
  for (int64_t pid; (pid = next_id(processes));) {
    int64_t state = hashmap_find(&descendants->states, &pid, sizeof pid);
    if (state == UNKNOWN) state = is_descendant(descendants, pid) ? DESCENDANT : UNRELATED;
    if (state == DESCENDANT || state == STARTED_CUDA) {
      enum process_state found = state_of(pid);
      if (found > state) state = found, descendants->started_ns = now_ns;
    }
    is_starting |= state == STARTED_CUDA;
    if (state == HAS_CONTEXT) {
      add_unrecorded(descendants, pid);
      state = ACCOUNTED_FOR;
    }
    hashmap_add(&seen, &pid, sizeof pid, state);
  }
  if (processes) closedir(processes);
  // The first scan is by far the slowest, since it meets every process.
  int64_t cost_ns =
      descendants->next_scan_ns ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns : 0;
  hashmap_clear(&descendants->states);
  descendants->states = seen;
  descendants->scans_fast = is_starting && now_ns - descendants->started_ns < FAST_SCAN_PERIOD;
  descendants->next_scan_ns =
      now_ns + (descendants->scans_fast
                    ? FAST_SCAN_INTERVAL
                    : MAX(SHORTEST_SCAN_INTERVAL, INTERVAL_IN_SCAN_TIMES * cost_ns));
}

// Any user can connect, so a refusal counts only if the process is the program's.
void descendants_connected(struct descendants *descendants, int64_t pid, bool accepted) {
  if (!accepted && !is_descendant(descendants, pid)) return;
  for (size_t i = descendants->unrecorded.count; i--;)
    if (descendants->unrecorded.items[i].pid == pid)
      descendants->unrecorded.items[i] =
          descendants->unrecorded.items[--descendants->unrecorded.count];
  if (!accepted) add_unrecorded(descendants, pid);
  hashmap_remove(&descendants->states, &pid, sizeof pid);
  hashmap_add(&descendants->states, &pid, sizeof pid, ACCOUNTED_FOR);
}

// A process's environment reads as empty for a moment during exec. Zombies and kernel threads have
// an empty one too, but no executable.
static void await_exec(int64_t pid) {
  char path[64], first[2];
  snprintf(path, sizeof path, "/proc/%" PRId64 "/exe", pid);
  for (struct deadline deadline = deadline_after(EXEC_TIMEOUT); !deadline_passed(deadline);) {
    read_about(pid, "environ", first, sizeof first);
    if (*first || access(path, F_OK)) return;
    clock_sleep(MILLISECOND);
  }
}

bool descendants_remain(const struct descendants *descendants) {
  DIR *processes = opendir("/proc");
  bool found = false;
  for (int64_t pid; !found && (pid = next_id(processes));) {
    struct process_status status = status_of(pid);
    if (is_older_than_us(&status)) continue;
    found = has_our_variable(descendants, pid);
    if (found) break;
    await_exec(pid); // The first read may have come during an exec.
    found = has_our_variable(descendants, pid);
  }
  if (processes) closedir(processes);
  return found;
}

void descendants_finish(struct descendants *descendants, unrecorded_visitor *visit, void *context) {
  for (size_t i = 0; i < descendants->unrecorded.count; i++) {
    const struct unrecorded *process = &descendants->unrecorded.items[i];
    visit(context, process->status.name, process->pid, process->cause);
  }
  free(descendants->unrecorded.items);
  hashmap_clear(&descendants->states);
}
