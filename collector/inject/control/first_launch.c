// Keeps a fixed-size, lock-free set of the launches seen, and counts repeats on each device.
#include "collector/inject/control/first_launch.h"

#include "schema/base/array.h"

// A program with more distinct launches than MAX_KEYS is sampled on gpucollect's timer alone.
enum { MAX_KEYS = 1 << (FIRST_LAUNCH_SLOT_BITS - 1) };

// Sets `slot` to the key's place in the set, or to an empty one if the set is full.
static bool is_new(struct first_launch *seen, uint64_t key, size_t *slot) {
  for (*slot = key >> (64 - FIRST_LAUNCH_SLOT_BITS);; *slot = (*slot + 1) % COUNT_OF(seen->slots)) {
    uint64_t found = seen->slots[*slot];
    if (!found && seen->key_count >= MAX_KEYS) return false;
    if (!found && atomic_compare_exchange_strong(&seen->slots[*slot], &found, key))
      return ++seen->key_count;
    if (found == key) return false;
  }
}

// The first hold comes once the keys that are being repeated have had two more launches each, on
// average. That is after three rounds of a loop, or three launches of a kernel that runs by itself.
static bool is_steady(struct first_launch_device *device, _Atomic uint16_t *repeated_at) {
  uint16_t distinct = (uint16_t)device->distinct;
  if (*repeated_at != distinct) {
    *repeated_at = distinct;
    device->repeated_keys++;
  }
  int64_t repeats = ++device->repeats, next_hold = device->next_hold;
  return repeats >= next_hold && repeats > 2 * device->repeated_keys &&
         atomic_compare_exchange_strong(&device->next_hold, &next_hold, 2 * repeats - 1);
}

// A benchmark may launch each of its kernels once, to check them, and only later repeat each in
// turn. So a key that has never been repeated starts a stage if it comes twice with no repeated key
// in between. A kernel that runs once in each step of a larger loop does not.
static bool starts_late_stage(struct first_launch_device *device, _Atomic uint16_t *repeated_at) {
  if (*repeated_at) {
    if (device->late_key) device->late_key = nullptr;
    return false;
  }
  _Atomic uint16_t *first = nullptr;
  return !atomic_compare_exchange_strong(&device->late_key, &first, repeated_at) &&
         first == repeated_at;
}

bool first_launch_count(struct first_launch *seen, int ordinal, uint64_t key, bool is_graph,
                        bool deep, enum hold_reason *reason) {
  struct first_launch_device *device = &seen->devices[ordinal];
  size_t slot, other_slot;
  bool settled = device->next_hold == INT64_MAX;
  key = (key + (uint64_t)ordinal) * UINT64_C(0x9e3779b97f4a7c15) | 1;
  // The neighbouring key is a second entry in the set, which tells a first launch from a second.
  if (is_graph && is_new(seen, key + 1 ?: 2, &other_slot)) {
    *reason = HOLD_FIRST_GRAPH_LAUNCH;
  } else if (is_new(seen, key, &slot) ||
             (settled && !deep && starts_late_stage(device, &seen->repeated_at[slot]))) {
    device->distinct++;
    device->late_key = nullptr;
    device->repeats = device->repeated_keys = device->next_hold = 0;
    *reason = is_graph ? HOLD_SECOND_GRAPH_LAUNCH : HOLD_FIRST_LAUNCH;
  } else if (deep && !is_graph && is_new(seen, key + 1 ?: 2, &other_slot)) {
    *reason = HOLD_SECOND_LAUNCH;
  } else if (!settled && is_steady(device, &seen->repeated_at[slot])) {
    *reason = HOLD_STEADY_STATE;
  } else {
    return false;
  }
  return !device->holds_nothing;
}

void first_launch_limit_holds(struct first_launch *seen, int ordinal, enum further_holds holds) {
  if (holds == HOLD_NEW_KERNELS) seen->devices[ordinal].next_hold = INT64_MAX;
  if (holds == HOLD_NOTHING) seen->devices[ordinal].holds_nothing = true;
}
