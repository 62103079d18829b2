// Frames messages on a Unix stream socket. No call here blocks for longer than it is told to.
#ifndef COLLECTOR_PROTOCOL_FRAMING_H
#define COLLECTOR_PROTOCOL_FRAMING_H

#include "collector/protocol/messages.h"
#include "schema/base/array.h"

#include <sys/socket.h>
#include <sys/un.h>

// Bytes on their way out or in. All zeroes is an empty buffer.
struct wire {
  ARRAY(char) bytes;
  size_t consumed;
};

// Valid until the next wire_receive.
struct message {
  enum message_type type;
  const void *body; // aligned, and as large as its type's struct
  const char *text; // never NULL
};

enum wire_status { WIRE_DONE, WIRE_LATER, WIRE_BROKEN };

// `text` may be NULL; past TRACE_MAX_TEXT_BYTES it is cut. False when memory runs out.
bool wire_put(struct wire *out, enum message_type type, const void *body, const char *text);
bool wire_append(struct wire *out, const struct wire *more);
// WIRE_DONE once the buffer is empty. A negative patience has no limit.
enum wire_status wire_send(struct wire *out, int socket, int64_t patience_ns);

// WIRE_DONE if bytes came.
enum wire_status wire_receive(struct wire *in, int socket, int64_t patience_ns);
// Takes the next whole message. WIRE_BROKEN if the bytes are not a message.
enum wire_status wire_next(struct wire *in, struct message *message);

void wire_free(struct wire *wire);

// Fills in an abstract address, which leaves no file behind, and returns its length.
socklen_t wire_address(struct sockaddr_un *address, const char *name);
// Whether the other end belongs to this user. `pid` may be NULL.
bool wire_trusted(int socket, int64_t *pid);

#endif
