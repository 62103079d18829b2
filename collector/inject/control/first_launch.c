// Keeps a fixed-size, lock-free set of the launches seen, and counts repeats on each device.
#include "collector/inject/control/first_launch.h"

#include "schema/base/array.h"

// A program with more distinct launches than MAX_KEYS is sampled on gpucollect's timer alone.
enum { MAX_KEYS = 1 << (FIRST_LAUNCH_SLOT_BITS - 1), FEWEST_REPEATS = 4 };

static bool is_new(struct first_launch *seen, uint64_t key) {
  for (size_t slot = key >> (64 - FIRST_LAUNCH_SLOT_BITS);;
       slot = (slot + 1) % COUNT_OF(seen->slots)) {
    uint64_t found = seen->slots[slot];
    if (!found && seen->key_count >= MAX_KEYS) return false;
    if (!found && atomic_compare_exchange_strong(&seen->slots[slot], &found, key))
      return ++seen->key_count;
    if (found == key) return false;
  }
}

bool first_launch_count(struct first_launch *seen, int ordinal, uint64_t key, bool is_graph,
                        bool deep, enum hold_reason *reason) {
  struct first_launch_device *device = &seen->devices[ordinal];
  key = (key + (uint64_t)ordinal) * UINT64_C(0x9e3779b97f4a7c15) | 1;
  // The neighbouring key is a second entry in the set, which tells a first launch from a second.
  if (is_graph && is_new(seen, key + 1 ?: 2)) {
    *reason = HOLD_FIRST_GRAPH_LAUNCH;
    return true;
  }
  if (is_new(seen, key)) {
    // The next hold comes after two more rounds of every known launch, by when PM sampling has had
    // three launches of each.
    int64_t distinct = ++device->distinct;
    device->repeats = 0;
    device->next_hold = MAX(FEWEST_REPEATS, 2 * distinct + 1);
    *reason = is_graph ? HOLD_SECOND_GRAPH_LAUNCH : HOLD_FIRST_LAUNCH;
    return true;
  }
  if (deep && !is_graph && is_new(seen, key + 1 ?: 2)) {
    *reason = HOLD_SECOND_LAUNCH;
    return true;
  }
  int64_t repeats = ++device->repeats;
  if (repeats != device->next_hold) return false;
  device->next_hold = 2 * repeats;
  *reason = HOLD_STEADY_STATE;
  return true;
}
