// Notices the two moments at which the sampling may need a new aim: when a program launches
// something new, and when it has come to repeat itself. Launches run far ahead of the GPU's
// records, so only the launching side can tell in time.
#ifndef COLLECTOR_INJECT_CONTROL_FIRST_LAUNCH_H
#define COLLECTOR_INJECT_CONTROL_FIRST_LAUNCH_H

#include "collector/protocol/messages.h"

#include <stdatomic.h>

enum { FIRST_LAUNCH_SLOT_BITS = 14 };

// All zeroes is a valid start.
struct first_launch {
  _Atomic uint64_t slots[1 << FIRST_LAUNCH_SLOT_BITS]; // a hash set of keys, where 0 is empty
  atomic_int key_count;
  struct first_launch_device {
    _Atomic int64_t distinct;  // keys launched so far
    _Atomic int64_t repeats;   // launches since the latest new key
    _Atomic int64_t next_hold; // the value of `repeats` at which to hold a launch
  } devices[MAX_DEVICES];
};

// Counts a launch. `key` stands for the function and its shape, or for the graph.
// True, with the reason, if the launcher should be asked before it.
bool first_launch_count(struct first_launch *seen, int ordinal, uint64_t key, bool is_graph,
                        bool deep, enum hold_reason *reason);

#endif
