// Makes one allocation, write or start of a process fail. Linked in with --wrap.
//
// A site is a hash of the innermost FAULT_DEPTH callers. Each site that is reached is added to the
// file FAULT_LOG, and the first call from the site FAULT_SITE fails, in every process. With
// FAULT_SHOW, it prints its callers.
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names
[[gnu::visibility("hidden")]] extern const char __ehdr_start[], __etext[];

enum { MOST_FRAMES = 64, OWN_FRAMES = 3, SLOTS = 1 << 16 };

static _Atomic uint64_t reached[SLOTS];

[[gnu::noinline]] static uint64_t site_of_caller(void) {
  void *frames[MOST_FRAMES];
  int wanted = OWN_FRAMES + (int)strtol(getenv("FAULT_DEPTH") ?: "1", nullptr, 10);
  int count = backtrace(frames, MOST_FRAMES);
  uint64_t site = 0;
  for (int i = 0; i < count && wanted; i++) {
    const char *address = frames[i];
    if (address < __ehdr_start || address >= __etext) continue;
    site = (site ^ (uint64_t)(address - __ehdr_start)) * UINT64_C(0x9e3779b97f4a7c15);
    wanted--;
  }
  return site >> 1 | 1;
}

[[gnu::noinline]] static bool fails(int failure) {
  uint64_t site = site_of_caller();
  if (atomic_exchange(&reached[(site >> 32) % SLOTS], site) == site) return false;
  const char *log = getenv("FAULT_LOG"), *wish = getenv("FAULT_SITE");
  int file = log ? open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
  if (file >= 0) dprintf(file, "%" PRIu64 "\n", site), close(file);
  if (!wish || strtoull(wish, nullptr, 10) != site) return false;
  void *frames[MOST_FRAMES];
  if (getenv("FAULT_SHOW"))
    backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), STDERR_FILENO);
  errno = failure;
  return true;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, failure, result)                                   \
  type __real_##name parameters;                                                                   \
  type __wrap_##name parameters;                                                                   \
  type __wrap_##name parameters { return fails(failure) ? (result) : __real_##name arguments; }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP(void *, malloc, (size_t size), (size), ENOMEM, nullptr)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, nullptr)
WRAP(void *, realloc, (void *old, size_t size), (old, size), ENOMEM, nullptr)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), ENOMEM, nullptr)
WRAP(char *, strdup, (const char *text), (text), ENOMEM, nullptr)
WRAP(char *, strndup, (const char *text, size_t most), (text, most), ENOMEM, nullptr)
WRAP(int, vasprintf, (char **text, const char *format, va_list values), (text, format, values),
     ENOMEM, -1)
WRAP(FILE *, open_memstream, (char **text, size_t *size), (text, size), ENOMEM, nullptr)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), ENOMEM, MAP_FAILED)
WRAP(ssize_t, pwrite64, (int file, const void *bytes, size_t size, off64_t offset),
     (file, bytes, size, offset), ENOSPC, -1)
WRAP(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size), ENOSPC, -1)
WRAP(int, fdatasync, (int file), (file), EIO, -1)
WRAP(ssize_t, send, (int socket, const void *bytes, size_t size, int flags),
     (socket, bytes, size, flags), ENOBUFS, -1)
WRAP(pid_t, fork, (void), (), EAGAIN, -1)
WRAP(int, pthread_create, (pthread_t *thread, const pthread_attr_t *traits, void *(*run)(void *),
     void *argument), (thread, traits, run, argument), EAGAIN, EAGAIN)
// clang-format on

// FAULT_NO_LOCKS is a file system without locks. SQLite calls fcntl by its other name.
static bool lacks_locks(int command) {
  errno = ENOSYS;
  return (command == F_OFD_SETLK || command == F_SETLK || command == F_GETLK) &&
         getenv("FAULT_NO_LOCKS");
}

#define WRAP_FCNTL(name)                                                                           \
  int __real_##name(int file, int command, void *argument);                                        \
  int __wrap_##name(int file, int command, void *argument);                                        \
  int __wrap_##name(int file, int command, void *argument) {                                       \
    return lacks_locks(command) ? -1 : __real_##name(file, command, argument);                     \
  }
WRAP_FCNTL(fcntl)
WRAP_FCNTL(fcntl64)

int __wrap_asprintf(char **text, const char *format, ...);
int __wrap_asprintf(char **text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int length = fails(ENOMEM) ? -1 : __real_vasprintf(text, format, values);
  va_end(values);
  return length;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
