// Expands the pattern of the trace's name. A percent sign before any other character is literal.
#include "collector/cli/output_name.h"

#include "schema/base/array.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

// True if the name already ends in the rank, as when a script has written trace.$RANK.db or
// rank$RANK.db. A match by chance, as in run.1.db, is harmless because it holds for only one rank.
static bool ends_in_rank(const char *name, const char *end, const char *rank) {
  const char *digits = end;
  while (digits > name && isdigit((unsigned char)digits[-1])) digits--;
  return (size_t)(end - digits) == strlen(rank) && !strncmp(digits, rank, strlen(rank)) &&
         (digits == name || !isalpha((unsigned char)digits[-1]) ||
          (digits - name >= 4 && !strncasecmp(digits - 4, "rank", 4)));
}

static bool add_rank(char path[PATH_MAX], const char *rank) {
  char *name = basename(path), *dot = strrchr(name, '.'), named[PATH_MAX];
  char *end = dot && dot != name ? dot : name + strlen(name);
  if (ends_in_rank(name, end, rank)) return true;
  int length = snprintf(named, sizeof named, "%.*s.%s%s", (int)(end - path), path, rank, end);
  memcpy(path, named, sizeof named);
  return length < PATH_MAX;
}

bool output_name_expand(const char *pattern, struct rank_env place, char path[PATH_MAX],
                        struct error *error) {
  static const char letters[] = "rph%";
  char rank[24], pid[24];
  struct utsname system;
  snprintf(rank, sizeof rank, "%" PRId64, MAX(place.rank, 0));
  snprintf(pid, sizeof pid, "%d", getpid());
  const char *const values[] = {rank, pid, uname(&system) ? "" : system.nodename, "%"};
  bool is_own = place.rank < 0;
  size_t length = 0;
  path[0] = 0;
  for (const char *at = pattern; *at && length < PATH_MAX; at++) {
    const char *letter = at[0] == '%' && at[1] ? strchr(letters, at[1]) : nullptr;
    const char *value = letter ? values[letter - letters] : (char[]){*at, 0};
    length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", value);
    is_own |= value == rank || value == pid;
    at += letter != nullptr;
  }
  return (length < PATH_MAX && (is_own || add_rank(path, rank))) ||
         FAIL(error, "the trace's name is too long");
}
