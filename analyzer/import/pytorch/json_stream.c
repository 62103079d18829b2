// Fills the read buffer through zlib, which reads both plain files and gzip files of any number of
// members.
#include "analyzer/import/pytorch/json_stream.h"

#include <errno.h>
#include <stdlib.h>

// The buffer starts small enough for a CPU cache, and doubles when a value needs more room.
enum { FIRST_CAPACITY = 1 << 18, MAX_VALUE_BYTES = 1 << 25 };

static bool fail(struct json_stream *stream, const char *cause) {
  stream->failed = true;
  return FAIL(stream->error, "%s", cause);
}

// Moves the unread text to the front of the buffer, and reads more after it. Returns false if
// nothing was added.
static bool refill(struct json_stream *stream) {
  if (stream->at_end || stream->failed) return false;
  size_t kept = (size_t)(stream->scanner.end - stream->scanner.at);
  if (kept >= MAX_VALUE_BYTES)
    return fail(stream, "one of its values is longer than 32 MiB, which is the limit");
  memmove(stream->buffer, stream->scanner.at, kept);
  stream->scanner = (struct scanner){stream->buffer, stream->buffer + kept};
  stream->buffer[kept] = 0;
  if (kept > stream->capacity / 2 && stream->capacity < MAX_VALUE_BYTES) {
    char *larger = realloc(stream->buffer, 2 * stream->capacity + 1);
    if (!larger) return fail(stream, "out of memory");
    stream->buffer = larger, stream->capacity *= 2;
  }
  int got = gzread(stream->file, stream->buffer + kept, (unsigned)(stream->capacity - kept)),
      status;
  stream->scanner = (struct scanner){stream->buffer, stream->buffer + kept + (got > 0 ? got : 0)};
  *(char *)stream->scanner.end = 0;
  gzerror(stream->file, &status);
  if (status != Z_OK && status != Z_BUF_ERROR)
    return fail(stream, status == Z_ERRNO       ? strerror(errno)
                        : status == Z_MEM_ERROR ? "out of memory"
                                                : "damaged: its compressed data is corrupt");
  stream->is_cut |= status == Z_BUF_ERROR;
  stream->at_end = got <= 0;
  return got > 0;
}

bool json_stream_open(struct json_stream *stream, const char *path, struct error *error) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  char *buffer = malloc(FIRST_CAPACITY + 1);
  *stream = (struct json_stream){
      {buffer, buffer}, gzopen(path, "rbe"), buffer, FIRST_CAPACITY, .error = error};
  if (!buffer || !stream->file) return fail(stream, strerror(errno));
  gzbuffer(stream->file, FIRST_CAPACITY / 8);
  if (refill(stream) && !strncmp(stream->scanner.at, byte_order_mark, strlen(byte_order_mark)))
    stream->scanner.at += strlen(byte_order_mark);
  return !stream->failed;
}

void json_stream_close(struct json_stream *stream) {
  if (stream->file) gzclose(stream->file);
  free(stream->buffer);
}

bool json_stream_read(struct json_stream *stream, json_reading *read, void *result) {
  for (;;) {
    struct scanner scanner = stream->scanner;
    bool whole = read(&scanner, result);
    // The text after a value decides where its last string ends, so the buffer must reach past it.
    struct scanner after = scanner;
    bool ran_out = !scanner_peek(&after) && after.at == after.end;
    if (ran_out && !stream->at_end && !stream->failed) {
      refill(stream);
      continue;
    }
    if (whole) stream->scanner = scanner;
    return whole;
  }
}

char json_stream_peek(struct json_stream *stream) {
  while (!scanner_peek(&stream->scanner) && stream->scanner.at == stream->scanner.end &&
         refill(stream))
    continue;
  return *stream->scanner.at;
}
