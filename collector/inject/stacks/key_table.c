// Linear probing in a table that is never more than half full, and from which nothing is removed.
#include "collector/inject/stacks/key_table.h"

#include "schema/base/array.h"

static size_t first_slot(uint64_t key) { return key >> (64 - KEY_TABLE_BITS); }

uint64_t key_table_get(const struct key_table *table, uint64_t key) {
  for (size_t at = first_slot(key);; at = (at + 1) % COUNT_OF(table->slots)) {
    uint64_t found = table->slots[at].key;
    if (!found) return 0;
    if (found == key) return table->slots[at].value;
  }
}

void key_table_set(struct key_table *table, uint64_t key, uint64_t value) {
  for (size_t at = first_slot(key);; at = (at + 1) % COUNT_OF(table->slots)) {
    uint64_t found = table->slots[at].key;
    if (!found && key_table_is_full(table)) return;
    if (!found && atomic_compare_exchange_strong(&table->slots[at].key, &found, key)) {
      table->count++;
      found = key;
    }
    if (found != key) continue;
    table->slots[at].value = value;
    return;
  }
}
