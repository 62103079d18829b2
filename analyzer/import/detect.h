// Tells the format of an input file from its first bytes.
#ifndef ANALYZER_IMPORT_DETECT_H
#define ANALYZER_IMPORT_DETECT_H

enum format {
  FORMAT_OTHER,
  FORMAT_NOTHING, // empty, unreadable, or not a regular file
  FORMAT_TRACE,
  FORMAT_OUR_EXPORT,
  FORMAT_DATABASE, // another program's SQLite file
  FORMAT_GZIP,
  FORMAT_JSON,
  FORMAT_UTF16,
  FORMAT_NSYS_REPORT,
};

enum format format_of(const char *path);
// Whether the file is, or is likely to be, a recording from any profiler.
bool format_is_recording(const char *path);

#endif
