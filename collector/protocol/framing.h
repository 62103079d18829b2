// Frames messages on a Unix stream socket. No call here blocks for longer than it is told to.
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

// Valid until the next framing_receive.
struct message {
  enum message_type type;
  const void *body; // aligned, and as large as its type's struct
  const char *text; // never NULL
};

enum framing_status { FRAMING_DONE, FRAMING_LATER, FRAMING_BROKEN };

// `text` may be NULL; past TRACE_MAX_TEXT_BYTES it is cut. False when memory runs out.
bool framing_put(struct framing_buffer *out, enum message_type type, const void *body,
                 const char *text);
bool framing_append(struct framing_buffer *out, const struct framing_buffer *more);
// FRAMING_DONE once the buffer is empty. A negative patience has no limit.
enum framing_status framing_send(struct framing_buffer *out, int socket, int64_t timeout_ns);

// FRAMING_DONE if bytes came.
enum framing_status framing_receive(struct framing_buffer *in, int socket, int64_t timeout_ns);
// Takes the next whole message. FRAMING_BROKEN if the bytes are not a message.
enum framing_status framing_next(struct framing_buffer *in, struct message *message);
// Receives until there is a whole message, and takes it. The timeout applies to each wait for
// bytes.
enum framing_status framing_await(struct framing_buffer *in, int socket, struct message *message,
                                  int64_t timeout_ns);

void framing_free(struct framing_buffer *wire);

// Fills in an abstract address, which leaves no file behind, and returns its length.
socklen_t framing_address(struct sockaddr_un *address, const char *name);
// Whether the other end belongs to this user. `pid` may be NULL.
bool framing_peer_is_trusted(int socket, int64_t *pid);

#endif
