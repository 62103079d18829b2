// Implements the queue as a ring buffer under a mutex. Its users pass thousands of records in each
// item, so the cost of locking does not show.
#include "schema/base/queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct queue {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  size_t capacity, item_size, pushed, popped;
  bool closed;
  char items[];
};

struct queue *queue_new(size_t capacity, size_t item_size) {
  struct queue *queue = malloc(sizeof *queue + capacity * item_size);
  if (queue)
    *queue =
        (struct queue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, capacity, item_size};
  return queue;
}

void queue_free(struct queue *queue) {
  if (!queue) return;
  pthread_cond_destroy(&queue->changed);
  pthread_mutex_destroy(&queue->lock);
  free(queue);
}

static char *slot(struct queue *queue, size_t position) {
  return queue->items + position % queue->capacity * queue->item_size;
}

// Unlocking first keeps a woken thread from blocking on the mutex straight away.
static void unlock_and_wake(struct queue *queue) {
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_broadcast(&queue->changed);
}

void queue_push(struct queue *queue, const void *item) {
  pthread_mutex_lock(&queue->lock);
  while (queue->pushed - queue->popped == queue->capacity)
    pthread_cond_wait(&queue->changed, &queue->lock);
  memcpy(slot(queue, queue->pushed++), item, queue->item_size);
  unlock_and_wake(queue);
}

bool queue_pop(struct queue *queue, void *item) {
  pthread_mutex_lock(&queue->lock);
  while (queue->pushed == queue->popped && !queue->closed)
    pthread_cond_wait(&queue->changed, &queue->lock);
  bool has_item = queue->pushed != queue->popped;
  if (has_item) memcpy(item, slot(queue, queue->popped++), queue->item_size);
  unlock_and_wake(queue);
  return has_item;
}

void queue_close(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->closed = true;
  unlock_and_wake(queue);
}
