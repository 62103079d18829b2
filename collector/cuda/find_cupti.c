// Searches below several roots: toolkits, conda and Python environments, and the prefixes of
// programs on the path.
#include "collector/cuda/find_cupti.h"

#include "schema/base/array.h"

#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// This is below HOME. A folder of our own lets pip add a newer CUPTI without touching the one that
// PyTorch has pinned, and works where the system's Python refuses other installs.
#define OWN_FOLDER "/.local/lib/gpucollect"

static const int majors[] = {13, 12};
// The first three are a toolkit's. NVIDIA's wheels use nvidia/cu13/ or nvidia/cuda_cupti/.
static const char *const folders[] = {"extras/CUPTI/lib64", "lib64", "lib",
                                      "lib/python3*/*-packages/nvidia/cu*/lib", "nvidia/cu*/lib"};

struct search {
  int driver_version;
  find_cupti_visitor *visit;
  void *context;
};

// A CUPTI of a later major release than the driver would load and then fail, so it is skipped.
static bool search_in(const struct search *search, const char *folder) {
  for (size_t i = 0; i < COUNT_OF(majors); i++) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%slibcupti.so.%d", folder, majors[i]);
    if (majors[i] <= search->driver_version / 1000 && (!*folder || !access(path, R_OK)) &&
        search->visit(path, search->context))
      return true;
  }
  return false;
}

static bool search_below(const struct search *search, const char *root, const char *more) {
  char pattern[2 * PATH_MAX], *at = pattern;
  // A relative root would load code from wherever the program happens to be.
  if (!root || root[0] != '/' || strlen(root) > PATH_MAX - 64) return false;
  for (; *root; *at++ = *root++)
    if (strchr("*?[\\", *root)) *at++ = '\\';
  bool ended = false;
  for (size_t i = 0; !ended && i < COUNT_OF(folders); i++) {
    glob_t found;
    snprintf(at, (size_t)(pattern + sizeof pattern - at), "%s/%s/", more, folders[i]);
    if (glob(pattern, 0, nullptr, &found)) continue;
    for (size_t k = 0; !ended && k < found.gl_pathc; k++)
      ended = search_in(search, found.gl_pathv[k]);
    globfree(&found);
  }
  return ended;
}

// A program in a folder named bin has its libraries beside that folder. A link to the program is
// not followed, since the python of a virtual environment is such a link.
static bool search_beside(const struct search *search, const char *program) {
  char folder[PATH_MAX], real[PATH_MAX];
  snprintf(folder, sizeof folder, "%s", program);
  return realpath(dirname(folder), real) && !strcmp(strrchr(real, '/'), "/bin") &&
         search_below(search, real, "/..");
}

static bool search_by_command(const struct search *search, const char *command) {
  if (strchr(command, '/')) return search_beside(search, command);
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn stops at the final zero.
  for (const char *entry = getenv("PATH"); entry && *entry; entry += *entry == ':') {
    char path[PATH_MAX];
    int length = (int)strcspn(entry, ":");
    snprintf(path, sizeof path, "%.*s/%s", length, entry, command);
    entry += length;
    if (!access(path, X_OK)) return search_beside(search, path);
  }
  return false;
}

bool find_cupti_each(const char *command, int driver_version, find_cupti_visitor *visit,
                     void *context) {
  const struct search *search = &(struct search){driver_version, visit, context};
  return search_below(search, getenv("HOME"), OWN_FOLDER) ||
         search_below(search, getenv("CUDA_HOME"), "") || search_by_command(search, "nvcc") ||
         search_below(search, "/usr/local", "/cuda*") || search_in(search, "") ||
         search_by_command(search, command) || search_below(search, getenv("VIRTUAL_ENV"), "") ||
         search_below(search, getenv("CONDA_PREFIX"), "") || search_by_command(search, "python3") ||
         search_below(search, getenv("HOME"), "/.local") || search_below(search, "/usr/local", "");
}

bool find_cupti_advise_install(int driver_version, struct error *error) {
  struct error cause = *error;
  char package[64] = "nvidia-cuda-cupti-cu12>=12.9";
  // Releases of CUPTI that are newer than the driver may lack its support.
  if (driver_version >= 13000)
    snprintf(package, sizeof package, "nvidia-cuda-cupti<13.%d",
             MIN(driver_version - 13000, 980) / 10 + 1);
  return FAIL(error, "%.800s; as this user, run: pip install --upgrade --target ~%s '%s'",
              cause.text, OWN_FOLDER, package);
}

bool find_cupti_report_none(int driver_version, struct error *error) {
  if (driver_version < 12000)
    return FAIL(error, "the NVIDIA driver is for CUDA %d.%d; upgrade it to one for 12.0 or later",
                driver_version / 1000, driver_version % 1000 / 10);
  error_set(error, "no libcupti that this driver can use is in CUDA_HOME, the toolkit of nvcc, "
                   "/usr/local/cuda*, the library path, the program's own environment, "
                   "VIRTUAL_ENV, CONDA_PREFIX, or the wheels of python3, ~/.local and /usr/local");
  return find_cupti_advise_install(driver_version, error);
}
