// Opens each input with the reader or importer for its format. A folder may hold logs and reports
// beside its traces, and those are ignored, but a damaged trace in it is an error.
#include "analyzer/import/input.h"

#include "analyzer/import/detect.h"
#include "analyzer/import/foreign.h"
#include "analyzer/import/graph_time_fixup.h"
#include "analyzer/import/importers.h"
#include "analyzer/import/spool.h"
#include "analyzer/job/align.h"
#include "analyzer/model/results.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct input {
  ARRAY(struct job_part) parts;
};

static struct reader *open_as(enum format format, const char *path, bool *foreign,
                              struct error *error) {
  if (format == FORMAT_JSON || format == FORMAT_GZIP) return import_pytorch(path, foreign, error);
  if (format == FORMAT_DATABASE) return import_nsys(path, foreign, error);
  if (format == FORMAT_TRACE || format == FORMAT_NOTHING)
    return fix_graph_times(reader_new(path, error), error);
  *foreign = format == FORMAT_OUR_EXPORT || format == FORMAT_NSYS_REPORT;
  error_set(error, "%s",
            format == FORMAT_OUR_EXPORT
                ? "not a trace: gpuanalyze exported it. Name the trace that it came from"
            : format == FORMAT_NSYS_REPORT ? "only Nsight Systems can read this. Run nsys export "
                                             "--type sqlite on it, and name the .sqlite file"
            : format == FORMAT_UTF16 ? "it is UTF-16; save it as UTF-8"
                                     : "not a trace: it is neither from gpucollect, nor PyTorch's "
                                       "JSON, nor a SQLite export of Nsight Systems");
  return nullptr;
}

static struct reader *open_file(const char *path, bool *foreign, struct error *error) {
  enum format format = format_of(path);
  struct reader *reader = open_as(format, path, foreign, error);
  const char *explanation =
      !reader && (*foreign || format == FORMAT_OTHER) && format != FORMAT_OUR_EXPORT
          ? foreign_explain(path)
          : nullptr;
  if (explanation) error_set(error, "it is %s", explanation);
  return reader;
}

static struct reader *open_named(const char *name, bool *foreign, struct error *error) {
  struct spool spool;
  if (!spool_is_needed(name)) return open_file(name, foreign, error);
  if (!spool_fill(&spool, name, error)) return nullptr;
  struct reader *reader = open_file(spool.path, foreign, error);
  close(spool.file);
  return reader;
}

// A file that is intact but not a trace is an error only if the user `named` it. One that was found
// in a folder is skipped.
static bool add_file(struct input *input, const char *path, bool named, struct error *error) {
  bool foreign = false;
  struct job_part part = {.reader = (named ? open_named : open_file)(path, &foreign, error)};
  if (!strcmp(path, "-")) path = "standard input";
  if (!part.reader) return (foreign && !named) || error_about(error, path);
  bool has_room = input->parts.count < MAX_TRACE_DEVICES;
  if (has_room && (part.path = strdup(path)) && ARRAY_PUSH(&input->parts, part)) return true;
  reader_free(part.reader);
  free(part.path);
  return has_room ? FAIL_MEMORY(error)
                  : FAIL(error, "there are more than %d traces, which is the limit; name fewer",
                         MAX_TRACE_DEVICES);
}

static bool add_entry(struct input *input, const char *folder, const char *name,
                      struct error *error) {
  char *path;
  // Skip hidden files, and earlier traces that gpucollect has set aside as NAME.db.N.
  if (name[0] == '.' || !fnmatch("*.db.+([0-9])", name, FNM_EXTMATCH)) return true;
  if (asprintf(&path, "%s/%s", folder, name) < 0) return FAIL_MEMORY(error);
  bool wanted = format_is_recording(path) || !fnmatch("*.@(db|json|gz|sqlite)", name, FNM_EXTMATCH),
       added = !wanted || add_file(input, path, false, error);
  free(path);
  return added;
}

static bool add_folder(struct input *input, const char *folder, struct error *error) {
  struct dirent **entries;
  int count = scandir(folder, &entries, nullptr, versionsort);
  if (count < 0) return FAIL(error, "%s: %s", folder, strerror(errno));
  size_t before = input->parts.count;
  bool added = true;
  for (int i = 0; i < count; i++) {
    added = added && add_entry(input, folder, entries[i]->d_name, error);
    free(entries[i]);
  }
  free(entries);
  return added &&
         (input->parts.count > before ||
          FAIL(error,
               "%s: a folder with no trace in it. A .nsys-rep must first be exported to SQLite",
               folder));
}

struct reader *input_open(char *const paths[], size_t count, struct error *error) {
  struct input input = {};
  struct reader *reader = nullptr;
  bool opened = true;
  for (size_t i = 0; opened && i < count; i++) {
    struct stat file;
    opened = strcmp(paths[i], "-") != 0 && !stat(paths[i], &file) && S_ISDIR(file.st_mode)
                 ? add_folder(&input, paths[i], error)
                 : add_file(&input, paths[i], true, error);
  }
  if (opened && input.parts.count == 1) {
    reader = input.parts.items->reader;
    input.parts.items->reader = nullptr;
  } else if (opened) {
    reader = job_join(input.parts.items, input.parts.count, error);
  }
  for (size_t i = 0; i < input.parts.count; i++) {
    reader_free(input.parts.items[i].reader);
    free(input.parts.items[i].path);
  }
  free(input.parts.items);
  return reader;
}
