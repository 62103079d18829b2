// A folder may hold logs and reports beside its traces. One that holds a damaged trace is refused.
#include "analyzer/import/input.h"

#include "analyzer/import/format.h"
#include "analyzer/import/job.h"
#include "analyzer/results.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct input {
  ARRAY(struct job_part) parts;
};

static bool add_file(struct input *input, const char *path, struct error *error) {
  if (input->parts.count == MAX_TRACE_DEVICES)
    return FAIL(error, "there are more than %d traces, which is the limit; name fewer",
                MAX_TRACE_DEVICES);
  struct job_part part = {.reader = reader_new(path, error)};
  if (!part.reader) return error_about(error, path);
  if ((part.path = strdup(path)) && ARRAY_PUSH(&input->parts, part)) return true;
  reader_free(part.reader);
  free(part.path);
  return FAIL_MEMORY(error);
}

static bool add_entry(struct input *input, const char *folder, const char *name,
                      struct error *error) {
  char *path;
  if (name[0] == '.') return true;
  if (asprintf(&path, "%s/%s", folder, name) < 0) return FAIL_MEMORY(error);
  enum format format = format_of(path);
  bool wanted = format == FORMAT_TRACE || (format == FORMAT_OTHER && !fnmatch("*.db", name, 0)),
       added = !wanted || add_file(input, path, error);
  free(path);
  return added;
}

static bool add_folder(struct input *input, const char *folder, struct error *error) {
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, versionsort);
  if (count < 0) return FAIL(error, "%s: %s", folder, strerror(errno));
  size_t before = input->parts.count;
  bool added = true;
  for (int i = 0; i < count; i++) {
    added = added && add_entry(input, folder, entries[i]->d_name, error);
    free(entries[i]);
  }
  free(entries);
  return added &&
         (input->parts.count > before || FAIL(error, "%s: a folder with no trace in it", folder));
}

struct reader *input_open(char *const paths[], size_t count, struct error *error) {
  struct input input = {0};
  struct reader *reader = NULL;
  bool opened = true;
  for (size_t i = 0; opened && i < count; i++) {
    struct stat file;
    opened = (!stat(paths[i], &file) && S_ISDIR(file.st_mode) ? add_folder
                                                              : add_file)(&input, paths[i], error);
  }
  if (opened && input.parts.count == 1) {
    reader = input.parts.items->reader;
    input.parts.items->reader = NULL;
  } else if (opened) {
    reader = job_join(input.parts.items, input.parts.count, NULL, error);
  }
  for (size_t i = 0; i < input.parts.count; i++) {
    reader_free(input.parts.items[i].reader);
    free(input.parts.items[i].path);
  }
  free(input.parts.items);
  return reader;
}
