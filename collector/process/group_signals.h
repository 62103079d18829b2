// Distinguishes a signal sent to gpucollect alone from one sent to its whole process group, as by a
// terminal, torchrun or mpirun. The program has already received the latter, and must not get it
// twice.
#ifndef COLLECTOR_PROCESS_GROUP_SIGNALS_H
#define COLLECTOR_PROCESS_GROUP_SIGNALS_H

// Starts the monitor process. Call with the signals blocked. Returns a descriptor for queries, or
// -1. Closing the descriptor ends the monitor.
int group_signals_start(void);
// Call once for each signal that arrives. Returns true if the monitor received it too, and false if
// it did not or there is no monitor.
bool group_signals_received(int monitor, int signal_number);

#endif
