// A frame is a header, the message's struct, and optional text with a NUL, padded to 8 bytes.
#include "collector/protocol/framing.h"

#include "collector/protocol/record_clock.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RECEIVE_BYTES = 256 << 10 };

struct header {
  uint32_t type, text_size;
};

#define BODY_SIZE(constant, body) sizeof(struct body),
static const size_t body_sizes[MESSAGE_TYPE_COUNT] = {MESSAGES(BODY_SIZE)};

bool framing_put(struct framing_buffer *out, enum message_type type, const void *body,
                 const char *text) {
  size_t length = text ? strnlen(text, TRACE_MAX_TEXT_BYTES) : 0;
  struct header header = {type, text ? (uint32_t)(length + 8) & ~7U : 0};
  size_t text_at = sizeof header + body_sizes[type];
  if (!ARRAY_RESERVE(&out->bytes, out->bytes.count + text_at + header.text_size)) return false;
  char *frame = out->bytes.items + out->bytes.count;
  memcpy(frame, &header, sizeof header);
  memcpy(frame + sizeof header, body, body_sizes[type]);
  if (text) memset(mempcpy(frame + text_at, text, length), 0, header.text_size - length);
  out->bytes.count += text_at + header.text_size;
  return true;
}

bool framing_append(struct framing_buffer *out, const struct framing_buffer *more) {
  if (!ARRAY_RESERVE(&out->bytes, out->bytes.count + more->bytes.count)) return false;
  memcpy(out->bytes.items + out->bytes.count, more->bytes.items, more->bytes.count);
  out->bytes.count += more->bytes.count;
  return true;
}

// Call after a failed send or recv. It waits until another attempt may succeed.
static enum framing_status await_socket(int socket, short event, bool has_deadline,
                                        struct deadline deadline) {
  // NOLINTNEXTLINE(clang-analyzer-unix.Errno): send never returns 0 when it has bytes to send.
  if (errno != EAGAIN && errno != EINTR) return FRAMING_BROKEN;
  int64_t left_ns = deadline_left_ns(deadline);
  if (has_deadline && left_ns <= 0) return FRAMING_LATER;
  struct timespec left = clock_timespec(left_ns);
  ppoll(&(struct pollfd){socket, event, 0}, 1, has_deadline ? &left : nullptr, nullptr);
  return FRAMING_DONE;
}

enum framing_status framing_send(struct framing_buffer *out, int socket, int64_t timeout_ns) {
  enum framing_status status = FRAMING_DONE;
  for (struct deadline deadline = deadline_after(timeout_ns); out->consumed < out->bytes.count;) {
    ssize_t sent = send(socket, out->bytes.items + out->consumed, out->bytes.count - out->consumed,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
      out->consumed += (size_t)sent;
    else if ((status = await_socket(socket, POLLOUT, timeout_ns >= 0, deadline)) != FRAMING_DONE)
      return status;
  }
  out->consumed = out->bytes.count = 0;
  return status;
}

enum framing_status framing_receive(struct framing_buffer *in, int socket, int64_t timeout_ns) {
  if (in->consumed) {
    in->bytes.count -= in->consumed;
    memmove(in->bytes.items, in->bytes.items + in->consumed, in->bytes.count);
    in->consumed = 0;
  }
  if (!ARRAY_RESERVE(&in->bytes, in->bytes.count + RECEIVE_BYTES)) return FRAMING_BROKEN;
  enum framing_status status = FRAMING_DONE;
  for (struct deadline deadline = deadline_after(timeout_ns); status == FRAMING_DONE;) {
    ssize_t got = recv(socket, in->bytes.items + in->bytes.count, RECEIVE_BYTES, MSG_DONTWAIT);
    if (got == 0) return FRAMING_BROKEN;
    if (got > 0) {
      in->bytes.count += (size_t)got;
      break;
    }
    status = await_socket(socket, POLLIN, timeout_ns >= 0, deadline);
  }
  return status;
}

enum framing_status framing_next(struct framing_buffer *in, struct message *message) {
  struct header header;
  size_t available = in->bytes.count - in->consumed;
  if (available < sizeof header) return FRAMING_LATER;
  const char *frame = in->bytes.items + in->consumed;
  memcpy(&header, frame, sizeof header);
  if (header.type >= MESSAGE_TYPE_COUNT || header.text_size % 8 ||
      header.text_size > TRACE_MAX_TEXT_BYTES + 8)
    return FRAMING_BROKEN;
  size_t text_at = sizeof header + body_sizes[header.type], size = text_at + header.text_size;
  if (available < size) return FRAMING_LATER;
  if (header.text_size && frame[size - 1]) return FRAMING_BROKEN;
  *message =
      (struct message){header.type, frame + sizeof header, header.text_size ? frame + text_at : ""};
  in->consumed += size;
  return FRAMING_DONE;
}

enum framing_status framing_await(struct framing_buffer *in, int socket, struct message *message,
                                  int64_t timeout_ns) {
  enum framing_status status;
  while ((status = framing_next(in, message)) == FRAMING_LATER &&
         (status = framing_receive(in, socket, timeout_ns)) == FRAMING_DONE)
    continue;
  return status;
}

void framing_free(struct framing_buffer *wire) {
  free(wire->bytes.items);
  *wire = (struct framing_buffer){};
}

socklen_t framing_address(struct sockaddr_un *address, const char *name) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "gpucollect/%s", name);
  return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

bool framing_peer_is_trusted(int socket, int64_t *pid) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size)) return false;
  if (pid) *pid = peer.pid;
  return peer.uid == geteuid();
}
