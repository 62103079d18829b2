// Wraps uthash, which is configured so that running out of memory is an error and not an exit.
#include "schema/base/hashmap.h"

#include <stdlib.h>
#include <string.h>

// Most keys are a few 64-bit integers, so hashing and comparing go a word at a time. uthash's own
// functions would go a byte at a time.
static unsigned hash_of(const char *key, size_t size) {
  uint64_t hash = size, word = 0;
  for (; size >= sizeof word; key += sizeof word, size -= sizeof word) {
    memcpy(&word, key, sizeof word);
    hash = (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
  }
  for (word = 0; size; size--) word = word << 8 | (unsigned char)*key++;
  return (unsigned)((hash ^ hash >> 32 ^ word) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
}

static bool differ(const char *a, const char *b, size_t size) {
  for (; size >= sizeof(uint64_t);
       a += sizeof(uint64_t), b += sizeof(uint64_t), size -= sizeof(uint64_t))
    if (memcmp(a, b, sizeof(uint64_t)) != 0) return true;
  while (size && *a == *b) a++, b++, size--;
  return size;
}

#define HASH_KEYCMP differ
#define HASH_FUNCTION(key, size, hash) ((hash) = hash_of((const char *)(key), size))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct hashmap_entry {
  UT_hash_handle hh;
  int64_t value;
  char key[];
};

static struct hashmap_entry *find(const struct hashmap *map, const void *key, size_t key_size) {
  struct hashmap_entry *entry;
  HASH_FIND(hh, map->entries, key, key_size, entry);
  return entry;
}

int64_t hashmap_find(const struct hashmap *map, const void *key, size_t key_size) {
  const struct hashmap_entry *entry = find(map, key, key_size);
  return entry ? entry->value : -1;
}

bool hashmap_add(struct hashmap *map, const void *key, size_t key_size, int64_t value) {
  struct hashmap_entry *entry = malloc(sizeof *entry + key_size);
  if (!entry) return false;
  entry->value = value;
  memcpy(entry->key, key, key_size);
  HASH_ADD_KEYPTR(hh, map->entries, entry->key, key_size, entry);
  // uthash leaves this nullptr if it ran out of memory.
  if (entry->hh.tbl) return true;
  free(entry);
  return false;
}

void hashmap_remove(struct hashmap *map, const void *key, size_t key_size) {
  struct hashmap_entry *entry = find(map, key, key_size);
  if (!entry) return;
  HASH_DELETE(hh, map->entries, entry);
  free(entry);
}

void hashmap_clear(struct hashmap *map) {
  struct hashmap_entry *entry = map->entries;
  HASH_CLEAR(hh, map->entries);
  while (entry) {
    struct hashmap_entry *next = entry->hh.next;
    free(entry);
    entry = next;
  }
}
