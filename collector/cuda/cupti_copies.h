// Lists the copies of CUPTI that this machine's driver can load, newest first. PM sampling and the
// source line lookup run in processes of their own, so they need not use the program's copy.
#ifndef COLLECTOR_CUDA_CUPTI_COPIES_H
#define COLLECTOR_CUDA_CUPTI_COPIES_H

#include "schema/base/error.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

enum { MAX_CUPTI_COPIES = 16 };

struct cupti_copies {
  struct cupti_copy {
    char path[PATH_MAX];
    int64_t version;
    clockid_t clock; // the clock of its timestamps
  } items[MAX_CUPTI_COPIES];
  size_t count;
  int driver_version;   // 0 if there is no driver
  bool pinned;          // the user has chosen one with GPUCOLLECT_CUPTI
  struct error failure; // why the list is empty
};

// Loads each copy in a child process to read its version. `command` is the program to be recorded.
// Returns nullptr when memory runs out.
struct cupti_copies *cupti_copies_find(const char *command);
void cupti_copies_free(struct cupti_copies *copies);

// Adds a copy that a process of the program has loaded, if it is newer than all the others. Returns
// true if so.
bool cupti_copies_add(struct cupti_copies *copies, const char *path, int64_t version);

// Returns the copy for a program that has none of its own, or nullptr. The PM sampler can move on
// to the next copy if one fails, but a program cannot, so this is the newest that is no newer than
// the driver.
const struct cupti_copy *cupti_copies_for_program(const struct cupti_copies *copies);

#endif
