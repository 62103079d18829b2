// A hash map from a string of bytes to a number, usually a position in an array.
#ifndef SCHEMA_BASE_HASHMAP_H
#define SCHEMA_BASE_HASHMAP_H

#include <stddef.h>
#include <stdint.h>

// A zeroed struct is an empty map.
struct hashmap {
  struct hashmap_entry *entries;
};

// Returns -1 if the key is absent.
int64_t hashmap_find(const struct hashmap *map, const void *key, size_t key_size);
// Copies the key, which must be absent. Returns false when memory runs out.
bool hashmap_add(struct hashmap *map, const void *key, size_t key_size, int64_t value);
// Does nothing if the key is absent.
void hashmap_remove(struct hashmap *map, const void *key, size_t key_size);
// Frees all entries, and leaves the map empty and usable.
void hashmap_clear(struct hashmap *map);

#endif
