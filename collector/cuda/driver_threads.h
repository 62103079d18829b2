// The names that the CUDA driver gives its own threads.
#ifndef COLLECTOR_CUDA_DRIVER_THREADS_H
#define COLLECTOR_CUDA_DRIVER_THREADS_H

#include <string.h>

// The driver starts this thread when a process creates its first context.
static inline bool is_context_thread(const char *name) { return !strcmp(name, "cuda-EvtHandlr"); }

// The driver's other thread starts in cuInit. Its name is "cuda" and 11 hexadecimal digits.
static inline bool is_driver_thread(const char *name) {
  return is_context_thread(name) ||
         (!strncmp(name, "cuda", 4) && strspn(name + 4, "0123456789abcdef") == 11);
}

#endif
