// The process's one subscription to CUPTI's callbacks.
#ifndef COLLECTOR_INJECT_TRACE_SUBSCRIPTION_H
#define COLLECTOR_INJECT_TRACE_SUBSCRIPTION_H

#include "collector/cuda/loader.h"
#include "collector/inject/trace/driver_api_table.h"

// Room for the callback ids of CUPTI releases later than the one built against.
enum { MAX_CALLBACK_ID = 2048 };

// Subscribes to the driver calls that have a rule, and notes each rule by its callback's id. On
// failure, CUPTI is left as it was.
bool subscription_start(CUpti_CallbackFunc callback,
                        const struct driver_api_rule *rules[MAX_CALLBACK_ID], struct error *error);
// No hold may be under way.
void subscription_stop(void);

#endif
