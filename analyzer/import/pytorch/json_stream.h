// A window on a JSON file, plain or compressed, that holds at least one value at a time.
#ifndef ANALYZER_IMPORT_PYTORCH_JSON_STREAM_H
#define ANALYZER_IMPORT_PYTORCH_JSON_STREAM_H

#include "analyzer/import/pytorch/json_scan.h"
#include "schema/base/error.h"

#include <zlib.h>

struct json_stream {
  struct scanner scanner;
  gzFile file;
  char *buffer;
  size_t capacity;
  bool at_end, is_cut; // the file has no more; and its compressed data broke off
  bool failed;
  struct error *error;
};

// It needs json_stream_close even after a failure.
bool json_stream_open(struct json_stream *stream, const char *path, struct error *error);
void json_stream_close(struct json_stream *stream);

typedef bool json_reading(struct scanner *scanner, void *result);

// Tries `read` at the current place, with more text for as long as it runs out. If it is false, the
// place stays. The result's slices last until the next call.
bool json_stream_read(struct json_stream *stream, json_reading *read, void *result);
// Steps over white space, and returns the next byte, which is 0 at the end.
char json_stream_peek(struct json_stream *stream);
// Whether nothing is left.
static inline bool json_stream_ended(const struct json_stream *stream) {
  return stream->failed || (stream->at_end && stream->scanner.at == stream->scanner.end);
}

#endif
