// A root is a toolkit, a conda or Python environment, or the prefix of a program on the path.
#include "collector/locate.h"

#include "schema/array.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *program_command;
static const int majors[] = {13, 12};
// The first three are a toolkit's. NVIDIA's wheels have nvidia/cu13/ or nvidia/cuda_cupti/.
static const char *const folders[] = {"extras/CUPTI/lib64", "lib64", "lib",
                                      "lib/python3*/*-packages/nvidia/cu*/lib"};

// A CUPTI of a later major release than the driver loads, and then fails.
static void *open_in(const char *folder, int driver_version, int flags) {
  void *library = NULL;
  for (size_t i = 0; !library && i < COUNT_OF(majors); i++) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%slibcupti.so.%d", folder, majors[i]);
    if (majors[i] <= driver_version / 1000) library = dlopen(path, RTLD_NOW | flags);
  }
  return library;
}

static void *open_below(const char *root, const char *more, int driver_version) {
  char pattern[2 * PATH_MAX], *at = pattern;
  // A relative root would load code from wherever the program happens to be.
  if (!root || root[0] != '/' || strlen(root) > PATH_MAX - 64) return NULL;
  for (; *root; *at++ = *root++)
    if (strchr("*?[\\", *root)) *at++ = '\\';
  void *library = NULL;
  for (size_t i = 0; !library && i < COUNT_OF(folders); i++) {
    glob_t found;
    snprintf(at, (size_t)(pattern + sizeof pattern - at), "%s/%s/", more, folders[i]);
    if (glob(pattern, 0, NULL, &found)) continue;
    for (size_t k = 0; !library && k < found.gl_pathc; k++)
      library = open_in(found.gl_pathv[k], driver_version, 0);
    globfree(&found);
  }
  return library;
}

// A program in a folder named bin has its libraries beside that. Links are not followed, since an
// environment's python is one.
static void *open_beside(const char *program, int driver_version) {
  char folder[PATH_MAX], real[PATH_MAX];
  snprintf(folder, sizeof folder, "%s", program);
  bool in_bin = realpath(dirname(folder), real) && !strcmp(strrchr(real, '/'), "/bin");
  return in_bin ? open_below(real, "/..", driver_version) : NULL;
}

static void *open_by_command(const char *command, int driver_version) {
  if (strchr(command, '/')) return open_beside(command, driver_version);
  for (const char *entry = getenv("PATH"); entry && *entry; entry += *entry == ':') {
    char path[PATH_MAX];
    int length = (int)strcspn(entry, ":");
    snprintf(path, sizeof path, "%.*s/%s", length, entry, command);
    entry += length;
    if (!access(path, X_OK)) return open_beside(path, driver_version);
  }
  return NULL;
}

void locate_set_program(const char *command) { program_command = command; }

// Toolkits come before environments, whose copy is whichever some package happened to need.
void *locate_cupti(int driver_version, struct error *error) {
  void *library = open_in("", INT_MAX, RTLD_NOLOAD);
  library = library ?: open_below(getenv("CUDA_HOME"), "", driver_version);
  library = library ?: open_by_command("nvcc", driver_version);
  library = library ?: open_below("/usr/local", "/cuda*", driver_version);
  library = library ?: open_in("", driver_version, 0);
  library = library ?: open_by_command(program_command ?: program_invocation_name, driver_version);
  library = library ?: open_below(getenv("VIRTUAL_ENV"), "", driver_version);
  library = library ?: open_below(getenv("CONDA_PREFIX"), "", driver_version);
  library = library ?: open_by_command("python3", driver_version);
  library = library ?: open_below(getenv("HOME"), "/.local", driver_version);
  library = library ?: open_below("/usr/local", "", driver_version);
  if (!library)
    error_set(error,
              "no libcupti that this driver can use is in CUDA_HOME, the toolkit of nvcc, "
              "/usr/local/cuda*, the library path, the program's own environment, VIRTUAL_ENV, "
              "CONDA_PREFIX, or the wheels of python3, ~/.local and /usr/local; set CUDA_HOME to a "
              "CUDA toolkit, or run: pip install %s",
              driver_version >= 13000 ? "nvidia-cuda-cupti" : "nvidia-cuda-cupti-cu12");
  return library;
}
