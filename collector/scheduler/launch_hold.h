// Chooses the command for a thread that is held before a launch: wait, drain, switch samplers or
// go.
#ifndef COLLECTOR_SCHEDULER_LAUNCH_HOLD_H
#define COLLECTOR_SCHEDULER_LAUNCH_HOLD_H

#include "collector/scheduler/hardware.h"

// Call at each tick while the hold awaits a command. It sends one as soon as that can be decided.
void launch_hold_answer(struct step *step, struct launch_hold *hold);
// Charges the hold to the allowance, and notes what failed in it.
void launch_hold_end(struct step *step, const struct launch_hold *hold,
                     const struct resume_message *resume);

#endif
