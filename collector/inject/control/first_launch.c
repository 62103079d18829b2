// A fixed, lock-free set of the launches seen, and a count of repeats for each device.
#include "collector/inject/control/first_launch.h"

#include "schema/base/array.h"

#include <stdatomic.h>

// A program with more distinct launches than MAX_KEYS is sampled on the launcher's timer alone.
enum { SLOT_BITS = 14, MAX_KEYS = 1 << (SLOT_BITS - 1), FEWEST_REPEATS = 4 };

static _Atomic uint64_t slots[1 << SLOT_BITS];
static atomic_int key_count;
static struct { _Atomic int64_t distinct, repeats, next_hold; } devices[MAX_DEVICES];

static bool is_new(uint64_t key) {
  for (size_t slot = key >> (64 - SLOT_BITS);; slot = (slot + 1) % COUNT_OF(slots)) {
    uint64_t found = slots[slot];
    if (!found && key_count >= MAX_KEYS) return false;
    if (!found && atomic_compare_exchange_strong(&slots[slot], &found, key)) return ++key_count;
    if (found == key) return false;
  }
}

bool first_launch_count(int ordinal, uint64_t key, bool is_graph, bool deep,
                        enum hold_reason *reason) {
  __typeof__(*devices) *device = &devices[ordinal];
  key = (key + (uint64_t)ordinal) * UINT64_C(0x9e3779b97f4a7c15) | 1;
  if (is_graph && is_new(key + 1 ?: 2)) {
    *reason = HOLD_FIRST_GRAPH_LAUNCH;
    return true;
  }
  if (is_new(key)) {
    // Two more rounds of everything known give the counters three launches of each.
    int64_t distinct = ++device->distinct;
    device->repeats = 0;
    device->next_hold = MAX(FEWEST_REPEATS, 2 * distinct + 1);
    *reason = is_graph ? HOLD_SECOND_GRAPH_LAUNCH : HOLD_FIRST_LAUNCH;
    return true;
  }
  if (deep && !is_graph && is_new(key + 1 ?: 2)) {
    *reason = HOLD_SECOND_LAUNCH;
    return true;
  }
  int64_t repeats = ++device->repeats;
  if (repeats != device->next_hold) return false;
  device->next_hold = 2 * repeats;
  *reason = HOLD_STEADY_STATE;
  return true;
}
