// Tells what a file is by its first bytes.
#ifndef ANALYZER_IMPORT_DETECT_H
#define ANALYZER_IMPORT_DETECT_H

#include <stdbool.h>

enum format {
  FORMAT_OTHER,
  FORMAT_NOTHING, // it is empty, cannot be read, or is no regular file
  FORMAT_TRACE,
  FORMAT_OUR_EXPORT,
  FORMAT_DATABASE,
  FORMAT_GZIP,
  FORMAT_JSON,
  FORMAT_UTF16,
  FORMAT_NSYS_REPORT,
};

enum format format_of(const char *path);
// Whether it is, or may well be, some profiler's recording.
bool format_is_recording(const char *path);

#endif
