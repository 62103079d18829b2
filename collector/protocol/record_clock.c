// Passes the choice of the records' clock from the launcher to the program's processes.
#include "collector/protocol/record_clock.h"

#include <stdlib.h>

#define ENV_RAW_CLOCK "GPUCOLLECT_RAW_CLOCK"

clockid_t record_clock = CLOCK_REALTIME;

bool clock_choose(clockid_t clock) {
  record_clock = clock;
  return !(clock == CLOCK_MONOTONIC_RAW ? setenv(ENV_RAW_CLOCK, "1", 1) : unsetenv(ENV_RAW_CLOCK));
}

void clock_follow_launcher(void) {
  if (getenv(ENV_RAW_CLOCK)) record_clock = CLOCK_MONOTONIC_RAW;
}
