// Tells a signal that was sent to gpucollect alone from one that its whole process group got, as
// from a terminal, torchrun or mpirun. The program has had the second, and must not get it twice.
#ifndef COLLECTOR_PROCESS_GROUP_SIGNALS_H
#define COLLECTOR_PROCESS_GROUP_SIGNALS_H

#include <stdbool.h>

// Call with the signals blocked. Returns a descriptor to ask by, or -1. Closing it ends the
// witness.
int group_signals_start(void);
// Call once for each signal that comes. False if there is no witness.
bool group_signals_received(int monitor, int signal_number);

#endif
