// Recognises unsupported formats by a signature in their first bytes, after any gzip decompression,
// or by the name of an SQLite table.
#include "analyzer/import/foreign.h"

#include "schema/base/array.h"
#include "schema/open.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { HEAD_BYTES = 65536, ANYWHERE = -1 };

#define RECORD_INSTEAD "Record the program with gpucollect instead"
#define JAX                                                                                        \
  "a trace of JAX's or TensorFlow's profiler, which gpuanalyze does not read. " RECORD_INSTEAD
#define ROCPROF                                                                                    \
  "output of AMD's rocprof, which gpuanalyze does not read. For a PyTorch program, name a trace "  \
  "from torch.profiler's export_chrome_trace instead"
#define UNPACK(kind, command) kind ". Unpack it with " command ", and name the trace or its folder"
#define MARK(offset, bytes) offset, bytes, sizeof(bytes) - 1

static const struct {
  int offset;
  const char *bytes;
  size_t size;
  const char *explanation;
} marks[] = {
    {MARK(257, "ustar"), UNPACK("a tar archive", "tar -xf")},
    {MARK(0, "PK\x03\x04"), UNPACK("a zip archive", "unzip")},
    {MARK(0, "7z\xbc\xaf"), UNPACK("a 7z archive", "7z x")},
    {MARK(0, "\xfd\x37zXZ"), UNPACK("an xz file", "unxz or tar -xf")},
    {MARK(0, "\x28\xb5\x2f\xfd"), UNPACK("a zstd file", "unzstd or tar -xf")},
    {MARK(0, "BZh"), UNPACK("a bzip2 file", "bunzip2 or tar -xf")},
    {MARK(0, "NVR\0"),
     "a report of Nsight Compute, which gpuanalyze does not read. " RECORD_INSTEAD},
    {MARK(ANYWHERE, "\"highres-ticks\""), JAX},
    {MARK(ANYWHERE, "/device:GPU:"), JAX},
    {MARK(ANYWHERE, "/host:CPU"), JAX},
    {MARK(ANYWHERE, "/host:metadata"), JAX},
    {MARK(ANYWHERE, "rocprofiler-sdk"), ROCPROF},
    {MARK(ANYWHERE, "\"CPU HIP API\""), ROCPROF},
    {MARK(ANYWHERE, "\"CPU HSA API\""), ROCPROF},
    {MARK(0, "\"Kind\",\"Agent_Id\""), ROCPROF},
    {MARK(0, "\"Index\",\"KernelName\""), ROCPROF},
    {MARK(0, "Index,KernelName"), ROCPROF},
};

static const struct {
  const char *table_pattern, *explanation;
} databases[] = {
    {"rocpd_*", ROCPROF},
    {"StringTable",
     "a profile of nvprof or the Visual Profiler, which gpuanalyze does not read. " RECORD_INSTEAD},
};

static const char *explain_database(const char *path) {
  struct error ignored;
  sqlite3 *db = database_open_any(path, &ignored);
  int found = 0;
  size_t at = 0;
  for (; db && !found && at < COUNT_OF(databases); at++) {
    char sql[128];
    snprintf(sql, sizeof sql, "SELECT count(*) FROM sqlite_master WHERE name GLOB '%s'",
             databases[at].table_pattern);
    database_integer(db, sql, &found);
  }
  sqlite3_close(db);
  return found ? databases[at - 1].explanation : nullptr;
}

const char *foreign_explain(const char *path) {
  char head[HEAD_BYTES] = "";
  gzFile file = gzopen(path, "rbe");
  int size = file ? gzread(file, head, sizeof head) : 0;
  bool is_compressed = file && !gzdirect(file);
  if (file) gzclose(file);
  if (size <= 0) return nullptr;
  if (!strcmp(head, "SQLite format 3"))
    return is_compressed ? UNPACK("a database in a gzip file", "gunzip") : explain_database(path);
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    if (marks[i].offset == ANYWHERE
            ? memmem(head, (size_t)size, marks[i].bytes, marks[i].size) != nullptr
            : !memcmp(head + marks[i].offset, marks[i].bytes, marks[i].size))
      return marks[i].explanation;
  return nullptr;
}
