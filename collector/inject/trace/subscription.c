// Calls are found by name, so those of a CUPTI newer than ours are watched too.
#include "collector/inject/trace/subscription.h"

#include "schema/base/array.h"

static CUpti_SubscriberHandle subscriber;

bool subscription_start(CUpti_CallbackFunc callback,
                        const struct driver_api_rule *rules[MAX_CALLBACK_ID], struct error *error) {
  static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                                               CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                               CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
  if (!CUPTI(error, cuptiSubscribe, &subscriber, callback, NULL)) return false;
  // The first releases of CUPTI 12 lack this one.
  cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
  bool started = true;
  for (size_t i = 0; started && i < COUNT_OF(resources); i++)
    started =
        CUPTI(error, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
  for (uint32_t id = 1; started && id < MAX_CALLBACK_ID; id++) {
    const char *name = NULL;
    CUptiResult named = cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    if (named == CUPTI_ERROR_INVALID_PARAMETER) continue;
    started = loader_check_result(named, "cuptiGetCallbackName", error);
    rules[id] = started && name ? driver_api_table_find(name) : NULL;
    if (!rules[id]) continue;
    CUptiResult enabled = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    // A CUPTI that is newer than the driver names calls which the driver lacks, and refuses those.
    started = (enabled == CUPTI_ERROR_INVALID_PARAMETER && !loader_driver_has(name)) ||
              loader_check_result(enabled, "cuptiEnableCallback", error);
  }
  // A gate with a hole in it would make hand-overs unsafe.
  if (!started) subscription_stop();
  return started;
}

void subscription_stop(void) { cupti.cuptiUnsubscribe(subscriber); }
