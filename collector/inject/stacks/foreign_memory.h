// Reads memory that belongs to the program, and whose layout or lifetime we cannot be sure of.
#ifndef COLLECTOR_INJECT_STACKS_FOREIGN_MEMORY_H
#define COLLECTOR_INJECT_STACKS_FOREIGN_MEMORY_H

#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

// Copies through the kernel, so that a bad address gives false and not a crash. It costs about as
// much as a microsecond of work.
static inline bool safe_read(void *copy, const void *address, size_t size) {
  return process_vm_readv(getpid(), &(struct iovec){copy, size}, 1,
                          &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

// Returns the pointer that is stored at `offset` in an object, or nullptr if it cannot be read.
static inline const char *safe_pointer(const char *object, long offset) {
  const char *pointer;
  return object && safe_read(&pointer, object + offset, sizeof pointer) ? pointer : nullptr;
}

// These read a member directly.
#define MEMBER_READER(name, type)                                                                  \
  static inline type name(const void *object, size_t offset) {                                     \
    type value;                                                                                    \
    memcpy(&value, (const char *)object + offset, sizeof value);                                   \
    return value;                                                                                  \
  }
MEMBER_READER(pointer_at, const char *)
MEMBER_READER(int64_at, int64_t)
MEMBER_READER(int32_at, int32_t)
MEMBER_READER(uint16_at, uint16_t)

#endif
