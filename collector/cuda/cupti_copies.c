// Child processes fill in the list through shared memory. gpucollect itself never loads CUDA,
// because a process that has done so cannot fork a working sampler.
#include "collector/cuda/cupti_copies.h"

#include "collector/cuda/find_cupti.h"
#include "collector/cuda/loader.h"
#include "collector/process/subprocess.h"
#include "schema/base/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define COPY_TIMEOUT (10 * SECOND)
#define SEARCH_TIMEOUT (30 * SECOND)

struct search {
  struct cupti_copies *copies;
  const char *command, *path; // the path is of the copy being tried
};

static bool is_listed(const struct cupti_copies *copies, const char *path) {
  struct stat file, listed;
  for (size_t i = 0; *path == '/' && i < copies->count; i++)
    if (!stat(path, &file) && !stat(copies->items[i].path, &listed) &&
        file.st_dev == listed.st_dev && file.st_ino == listed.st_ino)
      return true;
  return false;
}

// Of two copies with the same version, the one found first stays ahead. If the list is full, the
// oldest is dropped.
static void insert(struct cupti_copies *copies, const char *path, int64_t version,
                   clockid_t clock) {
  size_t at = 0;
  while (at < copies->count && copies->items[at].version >= version) at++;
  if (at == MAX_CUPTI_COPIES || is_listed(copies, path)) return;
  copies->count = MIN(copies->count + 1, MAX_CUPTI_COPIES);
  struct cupti_copy *copy = &copies->items[at];
  memmove(copy + 1, copy, (copies->count - at - 1) * sizeof *copy);
  *copy = (struct cupti_copy){.version = version, .clock = clock};
  snprintf(copy->path, sizeof copy->path, "%s", path);
}

static bool load_copy(void *context) {
  const struct search *search = context;
  struct error ignored;
  struct cupti_copies *copies = search->copies;
  if (!loader_open_cupti(search->path, copies->pinned ? &copies->failure : &ignored)) return false;
  insert(copies, cupti_in_use.path, cupti_in_use.version, cupti_in_use.clock);
  return true;
}

static bool try_copy(const char *path, void *context) {
  struct search *search = context;
  search->path = path;
  if (!is_listed(search->copies, path)) subprocess_run(load_copy, search, COPY_TIMEOUT);
  return false;
}

static bool search_machine(void *context) {
  struct search *search = context;
  struct cupti_copies *copies = search->copies;
  unsetenv("CUDA_INJECTION64_PATH");
  if (!loader_load_driver(&copies->failure)) return false;
  copies->driver_version = loader_driver_version();
  if (copies->pinned) return try_copy(getenv(ENV_CUPTI), search);
  find_cupti_each(search->command, copies->driver_version, try_copy, search);
  return find_cupti_report_none(copies->driver_version, &copies->failure);
}

struct cupti_copies *cupti_copies_find(const char *command) {
  struct cupti_copies *copies = subprocess_share(sizeof *copies);
  if (!copies) return nullptr;
  copies->pinned = *(getenv(ENV_CUPTI) ?: "");
  error_set(&copies->failure, "the driver or CUPTI crashed or hung while it was being loaded; see "
                              "what nvidia-smi says");
  subprocess_run(search_machine, &(struct search){copies, command}, SEARCH_TIMEOUT);
  return copies;
}

void cupti_copies_free(struct cupti_copies *copies) {
  if (copies) munmap(copies, sizeof *copies);
}

bool cupti_copies_add(struct cupti_copies *copies, const char *path, int64_t version) {
  if (copies->pinned || *path != '/' || (copies->count && version <= copies->items->version))
    return false;
  insert(copies, path, version, record_clock);
  return true;
}

const struct cupti_copy *cupti_copies_for_program(const struct cupti_copies *copies) {
  size_t at = 0;
  while (at + 1 < copies->count &&
         loader_cupti_release(copies->items[at].version) > copies->driver_version &&
         copies->items[at + 1].version >= FIRST_CUPTI_WITH_PM_SAMPLING)
    at++;
  return copies->count ? &copies->items[at] : nullptr;
}
