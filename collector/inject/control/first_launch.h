// Detects the two moments at which the sampling schedule may need to change: when the program
// launches something for the first time, and when it has begun to repeat itself. Launches run far
// ahead of their activity records, so only the launching thread can detect these in time.
#ifndef COLLECTOR_INJECT_CONTROL_FIRST_LAUNCH_H
#define COLLECTOR_INJECT_CONTROL_FIRST_LAUNCH_H

#include "collector/protocol/messages.h"

#include <stdatomic.h>

enum { FIRST_LAUNCH_SLOT_BITS = 14 };

// All zeroes is a valid start.
struct first_launch {
  _Atomic uint64_t slots[1 << FIRST_LAUNCH_SLOT_BITS]; // a hash set of keys, where 0 is empty
  // For each slot, the value of its device's `distinct` when the key was last repeated, or 0.
  _Atomic uint16_t repeated_at[1 << FIRST_LAUNCH_SLOT_BITS];
  atomic_int key_count;
  struct first_launch_device {
    _Atomic int64_t distinct;           // keys and late stages so far
    _Atomic int64_t repeats;            // launches since the latest new key
    _Atomic int64_t repeated_keys;      // how many different keys those launches had
    _Atomic int64_t next_hold;          // no launch is held before `repeats` has this value
    _Atomic uint16_t *_Atomic late_key; // in `repeated_at`; it may be starting a late stage
    atomic_bool holds_nothing;
  } devices[MAX_DEVICES];
};

// Counts a launch. `key` is a hash of the function and its launch config, or of the graph. Returns
// true, and sets `reason`, if the launch should be held for a command from gpucollect.
bool first_launch_count(struct first_launch *seen, int ordinal, uint64_t key, bool is_graph,
                        bool deep, enum hold_reason *reason);
// Applies gpucollect's wish about the device's later launches.
void first_launch_limit_holds(struct first_launch *seen, int ordinal, enum further_holds holds);

#endif
