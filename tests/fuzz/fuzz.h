// What the fuzz targets share.
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The name of a file, in the current folder, that holds the bytes until the next call.
static inline char *file_of(const uint8_t *data, size_t size) {
  static char path[32];
  static int file = -1;
  if (file < 0) {
    snprintf(path, sizeof path, "input-%d", getpid());
    file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  }
  if (pwrite(file, data, size, 0) != (ssize_t)size || ftruncate(file, (off_t)size)) abort();
  return path;
}

#endif
