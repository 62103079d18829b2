// Watches the program's driver calls: records them, passes them through the gate, and lets the
// launcher hold a launch.
#ifndef COLLECTOR_INJECT_TRACE_DRIVER_CALLBACKS_H
#define COLLECTOR_INJECT_TRACE_DRIVER_CALLBACKS_H

#include "schema/base/error.h"

// `mode` is a value of ENV_MODE. On failure, CUPTI is left as it was.
bool driver_callbacks_start(const char *mode, struct error *error);
// No later launch will have its record sent.
void driver_callbacks_finish(void);

// Both are about the calling thread.
void driver_callbacks_ignore_thread(void);
bool driver_callbacks_in_call(void);

#endif
