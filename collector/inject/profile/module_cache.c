// CUPTI lets its client compute the checksum by which samples name their module. That shows us each
// module, and replaces a checksum under which modules that differ in a constant collide.
#include "collector/inject/profile/module_cache.h"

#include "collector/cuda/cubin.h"
#include "collector/cuda/loader.h"
#include "collector/inject/connection.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/hash.h"
#include "schema/base/hashmap.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { PIECES_AT_ONCE = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct kept {
  char *bytes;
  size_t size;
  int64_t id;
}) kept;
static struct hashmap places;
static size_t kept_bytes;
static int64_t sent_count;

static void keep(uint64_t checksum, struct bytes cubin) {
  if (hashmap_find(&places, &checksum, sizeof checksum) != UNKNOWN) return;
  if (cubin.size > MAX_CUBIN_BYTES || kept_bytes + cubin.size > MAX_KEPT_CUBIN_BYTES) {
    connection_note(
        NOTE_OTHER,
        "Some source lines are missing, because their modules pass the limit of %d MiB each "
        "or %d MiB in all.",
        MAX_CUBIN_BYTES >> 20, MAX_KEPT_CUBIN_BYTES >> 20);
    return;
  }
  char *copy = malloc(cubin.size);
  if (!copy || !ARRAY_RESERVE(&kept, kept.count + 1) ||
      !hashmap_add(&places, &checksum, sizeof checksum, (int64_t)kept.count)) {
    free(copy);
    return;
  }
  kept.items[kept.count++] =
      (struct kept){memcpy(copy, cubin.start, cubin.size), cubin.size, UNKNOWN};
  kept_bytes += cubin.size;
}

static void CUPTIAPI on_module(const void *start, size_t size, uint64_t *checksum) {
  struct bytes cubin = {start, size};
  uint64_t sum = size, word = 0;
  for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
    memcpy(&word, cubin.start + at, sizeof word);
    sum = hash_step(sum, word);
  }
  *checksum = sum;
  if (!cubin_has_lines(cubin)) return;
  pthread_mutex_lock(&lock);
  keep(sum, cubin);
  pthread_mutex_unlock(&lock);
}

void module_cache_watch(void) {
  struct error error;
  if (!CUPTI(&error, cuptiRegisterComputeCrcCallback, on_module))
    connection_note(NOTE_OTHER, "Source lines are missing: %s.", error.text);
}

static void send_pieces(struct kept *module) {
  struct cubin_message piece = {sent_count, (int64_t)module->size};
  size_t at = 0;
  for (; at < module->size; at += sizeof piece.bytes) {
    piece.offset = (int64_t)at;
    memcpy(piece.bytes, module->bytes + at, MIN(sizeof piece.bytes, module->size - at));
    if (at % (PIECES_AT_ONCE * sizeof piece.bytes) == 0) connection_flush(SECOND);
    if (!connection_put(MESSAGE_CUBIN, &piece, NULL)) break;
  }
  sent_count += at > 0;
  if (at >= module->size) module->id = piece.id;
  free(module->bytes);
  module->bytes = NULL;
  kept_bytes -= module->size;
}

int64_t module_cache_send(uint64_t checksum) {
  pthread_mutex_lock(&lock);
  int64_t place = hashmap_find(&places, &checksum, sizeof checksum);
  if (place != UNKNOWN && kept.items[place].bytes) send_pieces(&kept.items[place]);
  int64_t id = place == UNKNOWN ? UNKNOWN : kept.items[place].id;
  pthread_mutex_unlock(&lock);
  return id;
}
