// Enables and disables CUPTI's activity kinds, and receives the buffers that CUPTI completes.
#include "collector/inject/trace/activity.h"

#include "collector/inject/trace/activity_encode.h"
#include "collector/protocol/record_clock.h"

#define SEND_TIMEOUT (500 * MILLISECOND)

void activity_take_buffer(struct activity *activity, CUcontext context, uint32_t stream,
                          uint8_t *buffer, size_t size, size_t used) {
  struct activity_encode_batch batch = {activity->connection, &activity->latest_fault,
                                        loader_time_offset_ns()};
  CUpti_Activity *record = nullptr;
  CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
  while (used && connection_is_open(activity->connection) &&
         (result = cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS)
    activity_encode_add(&batch, record);
  activity_encode_finish(&batch);
  activity_buffers_take_back(&activity->buffers, buffer, size, used);
  struct error error;
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED &&
      !loader_check_result(result, "cuptiActivityGetNextRecord", &error))
    connection_note(activity->connection, NOTE_LOST, "Some records could not be read: %s.",
                    error.text);
  size_t dropped = 0;
  if (cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS &&
      dropped)
    connection_note(activity->connection, NOTE_LOST, "CUPTI dropped %zu records.", dropped);
  connection_flush(activity->connection, SEND_TIMEOUT);
}

bool activity_start(CUpti_BuffersCallbackRequestFunc on_request,
                    CUpti_BuffersCallbackCompleteFunc on_complete, struct error *error) {
  return CUPTI(error, cuptiActivityRegisterCallbacks, on_request, on_complete);
}

static bool switch_kind(struct activity *activity, CUpti_ActivityKind kind, bool on,
                        struct error *error) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && activity->serial)
    kind = CUPTI_ACTIVITY_KIND_KERNEL;
  return on ? CUPTI(error, cuptiActivityEnable, kind) : CUPTI(error, cuptiActivityDisable, kind);
}

bool activity_switch(struct activity *activity, bool on, struct error *error) {
  static const CUpti_ActivityKind kinds[] = {ACTIVITY_KINDS};
  bool switched = true;
  activity->tracing = on;
  for (size_t i = 0; switched && i < COUNT_OF(kinds); i++)
    switched = switch_kind(activity, kinds[i], on, error);
  return switched;
}

void activity_trace_serially(struct activity *activity, bool wanted) {
  struct error error;
  bool switched = !activity->tracing ||
                  switch_kind(activity, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, false, &error);
  activity->serial = wanted;
  if (!switched || (activity->tracing &&
                    !switch_kind(activity, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, true, &error)))
    connection_note(activity->connection, NOTE_LOST,
                    "The tracing of kernels could not be switched: %s.", error.text);
}

void activity_watch_faults(struct activity *activity) {
  CUpti_ActivityUnifiedMemoryCounterConfig faults = {
      CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
      CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, .enable = true};
  struct error error;
  if (!atomic_exchange(&activity->watching_faults, true) &&
      !(CUPTI(&error, cuptiActivityConfigureUnifiedMemoryCounter, &faults, 1) &&
        CUPTI(&error, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)))
    connection_note(
        activity->connection, NOTE_OTHER,
        "The program uses managed memory, so a kernel that seems to wait for memory may be "
        "waiting for page faults. Those could not be traced: %s.",
        error.text);
}

void activity_stop(struct activity *activity) {
  struct error ignored;
  activity_switch(activity, false, &ignored);
  if (activity->watching_faults)
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void activity_flush(struct activity *activity, bool forced) {
  struct error error;
  if (!CUPTI(&error, cuptiActivityFlushAll, forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0) &&
      forced)
    connection_note(activity->connection, NOTE_LOST, "The last records are missing: %s.",
                    error.text);
}
