// Implements gpucollect --check, which reports what can be recorded on this machine.
#ifndef COLLECTOR_CLI_CHECK_H
#define COLLECTOR_CLI_CHECK_H

#include "collector/cuda/cupti_copies.h"

// Prints what this machine allows, with a remedy for the rest. True if it allows everything.
bool check_machine(const struct cupti_copies *copies);

#endif
