// The copies of CUPTI that this machine's driver can load, newest first. The sampler and the
// resolver of source lines are processes of their own, so they need not use the program's copy.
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
    clockid_t clock; // that it stamps records with
  } items[MAX_CUPTI_COPIES];
  size_t count;
  int driver_version;   // 0 if there is no driver
  bool pinned;          // the user has named the one to take
  struct error failure; // why there is none
};

// Loads each copy in a child process, to ask for its version. `command` is the program to be
// recorded. It is NULL when memory runs out.
struct cupti_copies *cupti_copies_find(const char *command);
void cupti_copies_free(struct cupti_copies *copies);

// Adds the copy that a process of the program has loaded. True if it is newer than all others.
bool cupti_copies_add(struct cupti_copies *copies, const char *path, int64_t version);

// The one for a program that brings none, or NULL. A sampler can go on to the next copy if one
// fails, but a program cannot, so this is the newest that is not ahead of the driver.
const struct cupti_copy *cupti_copies_for_program(const struct cupti_copies *copies);

#endif
