// A read buffer over a JSON file, plain or compressed, that holds at least one whole value at a
// time.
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
  bool at_end; // the whole file has been read
  bool is_cut; // its gzip data is truncated
  bool failed;
  struct error *error;
};

// The caller must call json_stream_close even if this fails.
bool json_stream_open(struct json_stream *stream, const char *path, struct error *error);
void json_stream_close(struct json_stream *stream);

typedef bool json_reading(struct scanner *scanner, void *result);

// Calls `read` at the current position, and again with more text whenever it reaches the end of the
// buffer. If `read` fails, the position does not move. Slices in the result stay valid until the
// next call.
bool json_stream_read(struct json_stream *stream, json_reading *read, void *result);
// Steps over white space, and returns the next byte, which is 0 at the end.
char json_stream_peek(struct json_stream *stream);
// Whether the stream has failed or has no text left.
static inline bool json_stream_ended(const struct json_stream *stream) {
  return stream->failed || (stream->at_end && stream->scanner.at == stream->scanner.end);
}

#endif
