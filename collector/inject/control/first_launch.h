// Notices the two moments at which the sampling may need a new aim: when a program launches
// something new, and when it has come to repeat itself. Launches run far ahead of the GPU's
// records, so only the launching side can tell in time.
#ifndef COLLECTOR_INJECT_CONTROL_FIRST_LAUNCH_H
#define COLLECTOR_INJECT_CONTROL_FIRST_LAUNCH_H

#include "collector/protocol/messages.h"

// Counts a launch. `key` stands for the function and its shape, or for the graph.
// True, with the reason, if the launcher should be asked before it.
bool first_launch_count(int ordinal, uint64_t key, bool is_graph, bool deep,
                        enum hold_reason *reason);

#endif
