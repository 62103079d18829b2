// Feeds arbitrary bytes to a connection. gpucollect must still write a trace that opens.
#include "collector/session/connection.h"
#include "schema/reader.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { FIELDS = 40, MOST_TEXT = 16, WIDE = 0x80 };

// A message is its type, a count of fields and of letters, and those. A field is one byte unless it
// is WIDE, since only small numbers name anything.
static const uint8_t *put_message(struct framing_buffer *out, const uint8_t *at,
                                  const uint8_t *end) {
  static int64_t body[1 << 14];
  char text[MOST_TEXT + 1] = "";
  enum message_type type = at[0] % MESSAGE_TYPE_COUNT;
  size_t fields = at[1] % FIELDS, letters = at[2] % MOST_TEXT;
  at += 3;
  memset(body, 0, FIELDS * sizeof *body);
  for (size_t i = 0; i < fields && at < end; i++) {
    body[i] = *at < WIDE ? *at : *at - 256;
    if (*at++ == WIDE && end - at >= 8) memcpy(&body[i], at, 8), at += 8;
  }
  for (size_t i = 0; i < letters && at < end; i++) text[i] = (char)*at++;
  framing_put(out, type, body, text);
  return at;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct error error;
  int ends[2];
  if (!size || socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) return 0;
  struct session session = {writer_new(nullptr, &(struct run){.exit_status = UNKNOWN}, &error),
                            .spare = PM_SAMPLER_NONE};
  struct connection *connection = connection_new(ends[0], 1);
  struct framing_buffer out = {};
  framing_put(&out, MESSAGE_HELLO, &(struct hello_message){}, "program");
  for (const uint8_t *at = data + 1; data[0] % 4 && data + size - at >= 3;)
    at = put_message(&out, at, data + size);
  for (size_t i = 1; data[0] % 4 == 0 && i < size; i++)
    if (!ARRAY_PUSH(&out.bytes, (char)data[i])) abort();
  bool connected = true;
  while (connected && framing_send(&out, ends[1], 0) == FRAMING_LATER)
    connected = connection_read(connection, &session);
  shutdown(ends[1], SHUT_WR);
  while (connected && connection_read(connection, &session))
    for (size_t device = 0; device < session.gpu_count; device++) {
      struct actions actions = gpu_tick(session.gpus[device], clock_steady_ns());
      if (actions.send) connection_send(connection, (int64_t)device, &actions);
    }
  connection_free(connection, &session);
  close(ends[1]);
  framing_free(&out);
  session_free(&session);
  if (!writer_commit(session.writer, true, &error)) abort();
  struct reader *reader = reader_adopt(writer_release(session.writer), 0, &error);
  if (!reader) abort();
  reader_free(reader);
  return 0;
}
