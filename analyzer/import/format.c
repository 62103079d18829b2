// A SQLite file holds its application's id at byte 68.
#include "analyzer/import/format.h"

#include "schema/version.h"

#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { HEAD_BYTES = 512, APPLICATION_ID_AT = 68 };

enum format format_of(const char *path) {
  static const char sqlite_magic[] = "SQLite format 3";
  char head[HEAD_BYTES + 1] = "";
  struct stat file;
  FILE *in = !stat(path, &file) && S_ISREG(file.st_mode) ? fopen(path, "rb") : NULL;
  size_t size = in ? fread(head, 1, HEAD_BYTES, in) : 0;
  if (in) fclose(in);
  if (size < sizeof sqlite_magic || strcmp(head, sqlite_magic) != 0) return FORMAT_OTHER;
  uint32_t id;
  memcpy(&id, head + APPLICATION_ID_AT, sizeof id);
  return be32toh(id) == TRACE_APPLICATION_ID    ? FORMAT_TRACE
         : be32toh(id) == EXPORT_APPLICATION_ID ? FORMAT_OUR_EXPORT
                                                : FORMAT_DATABASE;
}
