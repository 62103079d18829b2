// The decisions that are taken while no launch is held.
#ifndef COLLECTOR_SCHEDULER_BACKGROUND_H
#define COLLECTOR_SCHEDULER_BACKGROUND_H

#include "collector/scheduler/hardware.h"

// Starts and stops bursts, gives up the lock, and asks for a hold when a PC sampling slot is due to
// begin or to end.
void background_tick(struct step *step);

#endif
