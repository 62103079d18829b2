// CUPTI lets its client compute the checksum by which PC samples identify their module. That
// callback shows us every module. It also replaces CUPTI's own checksum, under which modules that
// differ only in a constant collide.
#include "collector/inject/profile/module_cache.h"

#include "collector/cuda/cubin.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/hash.h"
#include "schema/base/hashmap.h"

#include <stdlib.h>
#include <string.h>

enum { PIECES_AT_ONCE = 128 };

struct kept_module {
  char *bytes; // nullptr once it has been sent
  size_t size;
  int64_t id;
};

static void keep(struct module_cache *cache, uint64_t checksum, struct bytes cubin) {
  if (hashmap_find(&cache->places, &checksum, sizeof checksum) != UNKNOWN) return;
  if (cubin.size > MAX_CUBIN_BYTES || cache->kept_bytes + cubin.size > MAX_KEPT_CUBIN_BYTES) {
    connection_note(
        cache->connection, NOTE_OTHER,
        "Some source lines are missing, because their modules pass the limit of %d MiB each "
        "or %d MiB in all.",
        MAX_CUBIN_BYTES >> 20, MAX_KEPT_CUBIN_BYTES >> 20);
    return;
  }
  char *copy = malloc(cubin.size);
  if (!copy || !ARRAY_RESERVE(&cache->kept, cache->kept.count + 1) ||
      !hashmap_add(&cache->places, &checksum, sizeof checksum, (int64_t)cache->kept.count)) {
    free(copy);
    return;
  }
  cache->kept.items[cache->kept.count++] =
      (struct kept_module){memcpy(copy, cubin.start, cubin.size), cubin.size, UNKNOWN};
  cache->kept_bytes += cubin.size;
}

void module_cache_add(struct module_cache *cache, const void *start, size_t size,
                      uint64_t *checksum) {
  struct bytes cubin = {start, size};
  uint64_t sum = size, word = 0;
  for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
    memcpy(&word, cubin.start + at, sizeof word);
    sum = hash_step(sum, word);
  }
  *checksum = sum;
  if (!cubin_has_lines(cubin)) return;
  pthread_mutex_lock(&cache->lock);
  keep(cache, sum, cubin);
  pthread_mutex_unlock(&cache->lock);
}

void module_cache_watch(struct module_cache *cache, CUpti_ComputeCrcCallbackFunc on_module) {
  struct error error;
  if (!CUPTI(&error, cuptiRegisterComputeCrcCallback, on_module))
    connection_note(cache->connection, NOTE_OTHER, "Source lines are missing: %s.", error.text);
}

static void send_pieces(struct module_cache *cache, struct kept_module *module) {
  struct cubin_message piece = {cache->sent_count, (int64_t)module->size};
  size_t at = 0;
  for (; at < module->size; at += sizeof piece.bytes) {
    piece.offset = (int64_t)at;
    memcpy(piece.bytes, module->bytes + at, MIN(sizeof piece.bytes, module->size - at));
    if (at % (PIECES_AT_ONCE * sizeof piece.bytes) == 0)
      connection_flush(cache->connection, SECOND);
    if (!connection_put(cache->connection, MESSAGE_CUBIN, &piece, nullptr)) break;
  }
  cache->sent_count += at > 0;
  if (at >= module->size) module->id = piece.id;
  free(module->bytes);
  module->bytes = nullptr;
  cache->kept_bytes -= module->size;
}

int64_t module_cache_send(struct module_cache *cache, uint64_t checksum) {
  pthread_mutex_lock(&cache->lock);
  int64_t place = hashmap_find(&cache->places, &checksum, sizeof checksum);
  if (place != UNKNOWN && cache->kept.items[place].bytes)
    send_pieces(cache, &cache->kept.items[place]);
  int64_t id = place == UNKNOWN ? UNKNOWN : cache->kept.items[place].id;
  pthread_mutex_unlock(&cache->lock);
  return id;
}
