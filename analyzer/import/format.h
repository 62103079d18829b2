// Tells what a file is by its first bytes.
#ifndef ANALYZER_IMPORT_FORMAT_H
#define ANALYZER_IMPORT_FORMAT_H

enum format {
  FORMAT_OTHER, // or it cannot be read, or is no regular file
  FORMAT_TRACE,
  FORMAT_OUR_EXPORT,
  FORMAT_DATABASE,
};

enum format format_of(const char *path);

#endif
