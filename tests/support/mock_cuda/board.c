// The mock GPU's state, which outlives and is shared by the processes that use it.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct board *shared;
static int chosen;

// A lock on the file lets only the first process initialize the board. Closing the file releases
// it.
static void map_board(void) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s%s", getenv("MOCK_BOARD") ?: "", chosen ? "1" : "");
  int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || lockf(file, F_LOCK, 0)) abort();
  bool first = lseek(file, 0, SEEK_END) == 0;
  if (ftruncate(file, sizeof *shared)) abort();
  shared = mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  if (first) pthread_mutex_init(&shared->lock, &attributes);
  close(file);
}

void board_choose(int gpu) { chosen = gpu; }

struct board *board(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, map_board);
  return shared;
}

void breach_if(bool broken, const char *rule) {
  if (broken) fprintf(stderr, "BREACH: %s\n", rule);
}

// A zombie has no executable.
static bool is_alive(pid_t pid) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/exe", pid);
  return !access(path, F_OK);
}

void board_claim(pid_t *sampler, const pid_t *other) {
  breach_if(is_alive(*sampler), "a sampler was enabled twice");
  *sampler = getpid();
  breach_if(is_alive(*other), "both samplers were enabled at once");
}

struct span board_run(int64_t duration_ns, double dram, double issue) {
  struct board *gpu = board();
  if (pthread_mutex_lock(&gpu->lock) == EOWNERDEAD) pthread_mutex_consistent(&gpu->lock);
  int64_t start_ns = MAX(record_clock_ns(), gpu->busy_until_ns), end_ns = start_ns + duration_ns;
  gpu->busy_until_ns = end_ns;
  if (gpu->logged < LOG_ENTRIES)
    gpu->log[gpu->logged++] = (struct log_entry){start_ns, end_ns, dram, issue};
  pthread_mutex_unlock(&gpu->lock);
  return (struct span){start_ns, end_ns};
}

static char own_version[32], own_failure[128];

static void read_own_setting(const char *name, char *value, int size) {
  char library[PATH_MAX], path[2 * PATH_MAX];
  Dl_info where;
  if (!dladdr(&shared, &where)) abort();
  snprintf(library, sizeof library, "%s", where.dli_fname);
  snprintf(path, sizeof path, "%s/%s", dirname(library), name);
  FILE *file = fopen(path, "re");
  if (file && !fgets(value, size, file)) abort();
  if (file) fclose(file);
}

// With MOCK_WSL, timestamps are on the clock that CUPTI uses under WSL.
[[gnu::constructor]] static void read_own_settings(void) {
  if (getenv("MOCK_WSL")) record_clock = CLOCK_MONOTONIC_RAW;
  read_own_setting("MOCK_VERSION", own_version, sizeof own_version);
  read_own_setting("MOCK_FAIL", own_failure, sizeof own_failure);
}

const char *setting(const char *name) {
  const char *own = strcmp(name, "MOCK_FAIL") ? own_version : own_failure;
  return *own ? own : getenv(name);
}

uint32_t mock_version(void) {
  return (uint32_t)strtol(setting("MOCK_VERSION") ?: "130001", nullptr, 10);
}

CUptiResult injected_failure(const char *function) {
  const char *wish = setting("MOCK_FAIL");
  size_t length = strlen(function);
  if (!wish || strncmp(wish, function, length) != 0 || wish[length] != ':') return CUPTI_SUCCESS;
  static atomic_long calls;
  char *rest;
  long code = strtol(wish + length + 1, &rest, 10);
  return !*rest || ++calls == strtol(rest + 1, nullptr, 10) ? (CUptiResult)code : CUPTI_SUCCESS;
}
