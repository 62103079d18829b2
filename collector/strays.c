// They are known by the socket's name in their environment. Adopting them as a subreaper would
// tell too, but would hang one that waits for its parent to become init.
#include "collector/strays.h"

#include "collector/messages.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELDS_FROM_NAME_TO_START = 20 };

static FILE *open_about(const char *process, const char *name) {
  char path[NAME_MAX + 32];
  snprintf(path, sizeof path, "/proc/%s/%s", process, name);
  return fopen(path, "re");
}

// In ticks since boot, or UNKNOWN.
static int64_t start_of(const char *process) {
  char line[1024] = "";
  FILE *file = open_about(process, "stat");
  const char *field = file && fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
  if (file) fclose(file);
  for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++) field = strchr(field + 1, ' ');
  return field ? strtoll(field, NULL, 10) : UNKNOWN;
}

static bool has_variable(const char *process, const char *wanted) {
  FILE *file = open_about(process, "environ");
  char *variable = NULL;
  size_t size = 0;
  bool found = false;
  while (file && !found && getdelim(&variable, &size, 0, file) > 0)
    found = !strcmp(variable, wanted);
  free(variable);
  if (file) fclose(file);
  return found;
}

// An older process is none of ours, and if it has hung, reading its environment would hang too.
bool strays_remain(const char *socket_name) {
  char wanted[128];
  snprintf(wanted, sizeof wanted, ENV_SOCKET "=%s", socket_name);
  int64_t own_start = start_of("self");
  DIR *processes = opendir("/proc");
  bool found = false;
  for (struct dirent *entry; processes && !found && (entry = readdir(processes));)
    found = isdigit((unsigned char)entry->d_name[0]) && start_of(entry->d_name) >= own_start &&
            has_variable(entry->d_name, wanted);
  if (processes) closedir(processes);
  return found;
}
