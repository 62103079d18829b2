// This process's connection to the launcher. Any thread may put and flush.
// Messages wait in a bounded outbox, from before the connection is made; what does not fit is
// dropped and counted. A launcher that stalls or dies never blocks the program for long.
#ifndef COLLECTOR_INJECT_CONNECTION_H
#define COLLECTOR_INJECT_CONNECTION_H

#include "collector/protocol/framing.h"
#include "schema/base/error.h"

// Takes on the launcher's clock, and keeps the link sound across fork. Call before anything else
// here.
void connection_prepare(void);
bool connection_open(const struct hello_message *hello, struct error *error);
void connection_close(void);
// False before connection_open, once the launcher is gone, and in a forked child.
bool connection_is_open(void);
// This process was forked from one that is attached, and has its state but not its threads.
bool connection_is_inherited(void);

bool connection_put(enum message_type type, const void *body, const char *text);
// Puts all or none, with nothing in between. If none, or if `messages` is NULL, `records` are lost.
void connection_put_all(const struct framing_buffer *messages, int64_t records);
void connection_note(enum note_topic topic, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void connection_pause(enum pause_reason reason, int64_t start_ns, int64_t end_ns);
// The id by which the launcher knows `name`, or UNKNOWN if it could not be sent.
int64_t connection_name(const char *name);
int64_t connection_thread(void);

// True once everything put so far is sent.
bool connection_flush(int64_t timeout_ns);
// One thread at a time may receive.
bool connection_receive(struct message *message, int64_t timeout_ns);

#endif
