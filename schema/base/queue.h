// A bounded first-in, first-out queue that passes fixed-size items between threads.
#ifndef SCHEMA_BASE_QUEUE_H
#define SCHEMA_BASE_QUEUE_H

#include <stddef.h>

// Returns nullptr when memory runs out.
struct queue *queue_new(size_t capacity, size_t item_size);
// No thread may still be using the queue. Items that are left in it are dropped. nullptr is
// allowed.
void queue_free(struct queue *queue);

// Copies the item in, and waits while the queue is full. The queue must not be closed.
void queue_push(struct queue *queue, const void *item);
// Copies the oldest item out, and waits while the queue is empty. Returns false, and leaves `item`
// alone, once the queue is both closed and empty.
bool queue_pop(struct queue *queue, void *item);
// Says that nothing more will be pushed. Items that are already queued can still be popped.
void queue_close(struct queue *queue);

#endif
