// Recognises a file's format from its first bytes.
#include "analyzer/import/detect.h"

#include "schema/version.h"

#include <endian.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

// An SQLite file holds its application id, big-endian, at byte 68.
enum { HEAD_BYTES = 65536, APPLICATION_ID_AT = 68 };

static bool starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

static enum format read_head(const char *path, char head[HEAD_BYTES + 1]) {
  struct stat file;
  FILE *in = !stat(path, &file) && S_ISREG(file.st_mode) ? fopen(path, "rb") : nullptr;
  size_t size = in ? fread(head, 1, HEAD_BYTES, in) : 0;
  if (in) fclose(in);
  if (!size) return FORMAT_NOTHING;
  if (!strcmp(head, "SQLite format 3")) {
    uint32_t id;
    memcpy(&id, head + APPLICATION_ID_AT, sizeof id);
    return be32toh(id) == TRACE_APPLICATION_ID    ? FORMAT_TRACE
           : be32toh(id) == EXPORT_APPLICATION_ID ? FORMAT_OUR_EXPORT
                                                  : FORMAT_DATABASE;
  }
  if (starts_with(head, PERFETTO_MARK)) return FORMAT_OUR_EXPORT;
  if (starts_with(head, "\x1f\x8b")) return FORMAT_GZIP;
  if (starts_with(head, "\xff\xfe") || starts_with(head, "\xfe\xff")) return FORMAT_UTF16;
  size_t blanks = strspn(head, "\xef\xbb\xbf \t\r\n");
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strspn stops at the final zero.
  if (head[blanks] == '{' || head[blanks] == '[' || blanks == HEAD_BYTES) return FORMAT_JSON;
  // The format of Nsight Systems reports is not published, so the file's extension counts too.
  return starts_with(head, "NVIDIA Tegra") ||
                 !fnmatch("*.@(nsys-rep|qdrep|qdstrm)", path, FNM_EXTMATCH)
             ? FORMAT_NSYS_REPORT
             : FORMAT_OTHER;
}

enum format format_of(const char *path) { return read_head(path, (char[HEAD_BYTES + 1]){}); }

// JSON counts only if it has a key of a Chrome trace, which an earlier report does not.
bool format_is_recording(const char *path) {
  char head[HEAD_BYTES + 1] = "";
  enum format format = read_head(path, head);
  if (format != FORMAT_JSON)
    return format == FORMAT_TRACE || format == FORMAT_DATABASE || format == FORMAT_GZIP ||
           format == FORMAT_NSYS_REPORT;
  return strstr(head, "\"traceEvents\":") || strstr(head, "\"schemaVersion\":") ||
         strstr(head, "\"ph\":");
}
