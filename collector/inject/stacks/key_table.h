// A hash table from one 64-bit word to another, of fixed size, which threads share without a lock.
#ifndef COLLECTOR_INJECT_STACKS_KEY_TABLE_H
#define COLLECTOR_INJECT_STACKS_KEY_TABLE_H

#include <stdatomic.h>
#include <stdint.h>

enum { KEY_TABLE_BITS = 18 };

// All zeroes is an empty table. Keys are hashes, and are never 0.
struct key_table {
  atomic_int count;
  struct key_slot {
    _Atomic uint64_t key, value;
  } slots[1 << KEY_TABLE_BITS];
};

// Returns 0 if the key is absent.
uint64_t key_table_get(const struct key_table *table, uint64_t key);
// A full table takes no new key.
void key_table_set(struct key_table *table, uint64_t key, uint64_t value);

static inline bool key_table_is_full(const struct key_table *table) {
  return table->count >= 1 << (KEY_TABLE_BITS - 1);
}

#endif
