// Defines the clock of the records.
#include "collector/protocol/record_clock.h"

clockid_t record_clock = CLOCK_REALTIME;
