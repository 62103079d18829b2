// Frames messages on a Unix stream socket. No call blocks for longer than its timeout.
#ifndef COLLECTOR_PROTOCOL_FRAMING_H
#define COLLECTOR_PROTOCOL_FRAMING_H

#include "collector/protocol/messages.h"
#include "schema/base/array.h"

#include <sys/socket.h>
#include <sys/un.h>

// Bytes on their way out or in. All zeroes is an empty buffer.
struct framing_buffer {
  ARRAY(char) bytes;
  size_t consumed;
};

// Its pointers are valid until the next framing_receive.
struct message {
  enum message_type type;
  const void *body; // aligned, and as large as its type's struct
  const char *text; // never nullptr
};

enum framing_status { FRAMING_DONE, FRAMING_LATER, FRAMING_BROKEN };

// `text` may be nullptr, and is truncated at TRACE_MAX_TEXT_BYTES. Returns false when memory runs
// out.
bool framing_put(struct framing_buffer *out, enum message_type type, const void *body,
                 const char *text);
bool framing_append(struct framing_buffer *out, const struct framing_buffer *more);
// Returns FRAMING_DONE once the buffer is empty. A negative timeout means no limit.
enum framing_status framing_send(struct framing_buffer *out, int socket, int64_t timeout_ns);

// Returns FRAMING_DONE if any bytes arrived.
enum framing_status framing_receive(struct framing_buffer *in, int socket, int64_t timeout_ns);
// Takes the next whole message from the buffer. Returns FRAMING_BROKEN if the bytes are corrupt.
enum framing_status framing_next(struct framing_buffer *in, struct message *message);
// Receives until there is a whole message, and takes it. The timeout applies to each wait for
// bytes.
enum framing_status framing_await(struct framing_buffer *in, int socket, struct message *message,
                                  int64_t timeout_ns);

void framing_free(struct framing_buffer *wire);

// Fills in an abstract address, which leaves no file behind, and returns its length.
socklen_t framing_address(struct sockaddr_un *address, const char *name);
// True if the other end runs as this user. `pid`, which may be nullptr, gets its process id.
bool framing_peer_is_trusted(int socket, int64_t *pid);

#endif
