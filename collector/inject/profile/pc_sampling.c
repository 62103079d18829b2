// Configures PC sampling, and sends its counts by instruction and stall reason.
#include "collector/inject/profile/pc_sampling.h"

#include <stdlib.h>
#include <string.h>

enum {
  HARDWARE_BUFFER_BYTES = 32 << 20,
  DECODER_SLEEP_MS = 5,
  // The samples that are still undecoded at a stop must fit in one buffer, or CUPTI discards them.
  // For scale, GPT-2 training has 12,000 distinct addresses.
  FINAL_ADDRESSES = 40000,
  POLLED_ADDRESSES = 2000,
  // The size of CUpti_PCSamplingPCData from 12.4 on, whatever the build's headers say.
  ROW_BYTES = 64,
};

CUcontext pc_sampling_context(struct pc_sampling *sampling, int ordinal) {
  return sampling->samplers[ordinal].context;
}

bool pc_sampling_running(struct pc_sampling *sampling) { return sampling->running; }

// Before 12.8, CUPTI traces concurrent kernels by running patched copies of them, and then cannot
// tell which function a PC sample is in. So during a slot, kernels are traced serially. That would
// hang a kernel which waits for another stream, so it is done only in a program with one stream.
bool pc_sampling_needs_serial_tracing(void) {
  return cupti_in_use.version < FIRST_CUPTI_WITH_CONCURRENT_PC_SAMPLING;
}

bool pc_sampling_expect_overlap(struct pc_sampling *sampling) {
  sampling->may_overlap = true;
  return pc_sampling_needs_serial_tracing() && sampling->running;
}

// CUPTI 12.1 deadlocks in the launch that starts PC sampling.
static bool is_possible(struct pc_sampling *sampling) {
  bool too_old = cupti_in_use.version < FIRST_CUPTI_WITH_PC_SAMPLING;
  if (!too_old && !(pc_sampling_needs_serial_tracing() && sampling->may_overlap)) return true;
  connection_note(
      sampling->connection, NOTE_STALLS,
      "Stalls are missing: the program uses CUPTI 12.%d, which cannot sample them safely%s. "
      "To get them, install its framework or toolkit for CUDA 12.8 or later.",
      loader_cupti_minor(cupti_in_use.version),
      too_old ? "" : " in a program with streams, graphs or several contexts");
  return false;
}

// Leaves out the totals, and the "_not_issued" counts, which are subsets of the others.
static bool choose_reasons(struct pc_sampling *sampling, struct pc_sampler *sampler,
                           CUcontext context, struct error *error) {
  static const char marker[] = "_stalled_";
  char text[MAX_STALL_REASONS][CUPTI_STALL_REASON_STRING_SIZE] = {}, *names[MAX_STALL_REASONS];
  uint32_t indices[MAX_STALL_REASONS];
  size_t count = 0;
  for (size_t i = 0; i < MAX_STALL_REASONS; i++)
    names[i] = text[i], sampler->reason_names[i] = UNKNOWN;
  if (!CUPTI(error, cuptiPCSamplingGetNumStallReasons,
             PARAMS(CUpti_PCSamplingGetNumStallReasonsParams, .ctx = context,
                    .numStallReasons = &count)))
    return false;
  count = MIN(count, MAX_STALL_REASONS);
  if (!CUPTI(error, cuptiPCSamplingGetStallReasons,
             PARAMS(CUpti_PCSamplingGetStallReasonsParams, .ctx = context, .numStallReasons = count,
                    .stallReasonIndex = indices, .stallReasons = names)))
    return false;
  sampler->reason_count = 0;
  for (size_t i = 0; i < count; i++) {
    const char *reason = strstr(names[i], marker);
    if (!reason || strstr(reason, "_not_issued") || indices[i] >= MAX_STALL_REASONS) continue;
    sampler->reason_indices[sampler->reason_count++] = indices[i];
    sampler->reason_names[indices[i]] =
        connection_name(sampling->connection, reason + strlen(marker));
  }
  return sampler->reason_count || FAIL(error, "CUPTI lists no stall reasons");
}

static CUpti_PCSamplingPCData *row_at(const CUpti_PCSamplingData *data, size_t index) {
  return (CUpti_PCSamplingPCData *)((char *)data->pPcData + index * ROW_BYTES);
}

// The counts of all rows follow the rows, in the same block of memory.
static bool allocate(CUpti_PCSamplingData *data, size_t addresses, size_t reasons) {
  void *rows = calloc(addresses, ROW_BYTES + reasons * sizeof(CUpti_PCSamplingStallReason));
  *data = (CUpti_PCSamplingData){.size = sizeof *data, .collectNumPcs = addresses, .pPcData = rows};
  for (size_t i = 0; rows && i < addresses; i++) {
    row_at(data, i)->size = ROW_BYTES;
    row_at(data, i)->stallReason =
        (CUpti_PCSamplingStallReason *)row_at(data, addresses) + i * reasons;
  }
  return rows;
}

static bool configure(struct pc_sampler *sampler, CUcontext context, int period_log2,
                      struct error *error) {
  if (!allocate(&sampler->final, FINAL_ADDRESSES, sampler->reason_count) ||
      !allocate(&sampler->polled, POLLED_ADDRESSES, sampler->reason_count))
    return FAIL_MEMORY(error);
#define ATTRIBUTE(name, member, ...)                                                               \
  {                                                                                                \
    CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, .attributeData.member = { __VA_ARGS__ }      \
  }
  CUpti_PCSamplingConfigurationInfo attributes[] = {
      ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, (uint32_t)period_log2),
      ATTRIBUTE(STALL_REASON, stallReasonData, sampler->reason_count, sampler->reason_indices),
      ATTRIBUTE(COLLECTION_MODE, collectionModeData, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
      ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBufferData, &sampler->final),
      ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, HARDWARE_BUFFER_BYTES),
      ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN, workerThreadPeriodicSleepSpanData,
                DECODER_SLEEP_MS)};
  return CUPTI(error, cuptiPCSamplingSetConfigurationAttribute,
               PARAMS(CUpti_PCSamplingConfigurationInfoParams, .ctx = context,
                      .numAttributes = COUNT_OF(attributes),
                      .pPCSamplingConfigurationInfo = attributes));
}

static void send_samples(struct pc_sampling *sampling, int ordinal, CUpti_PCSamplingData *data) {
  const struct pc_sampler *sampler = &sampling->samplers[ordinal];
  const char *function = nullptr;
  struct stall_message message = {.ordinal = ordinal, .function = UNKNOWN};
  for (size_t i = 0; i < data->totalNumPcs; i++) {
    const CUpti_PCSamplingPCData *address = row_at(data, i);
    if (!address->functionName) continue;
    if (address->functionName != function)
      message.function = connection_name(sampling->connection, function = address->functionName);
    message.cubin = module_cache_send(sampling->modules, address->cubinCrc);
    message.offset = (int64_t)address->pcOffset;
    for (size_t r = 0; r < address->stallReasonCount; r++) {
      uint32_t index = address->stallReason[r].pcSamplingStallReasonIndex;
      message.reason = index < MAX_STALL_REASONS ? sampler->reason_names[index] : UNKNOWN;
      message.samples = address->stallReason[r].samples;
      if (message.function != UNKNOWN && message.reason != UNKNOWN)
        connection_put(sampling->connection, MESSAGE_STALL, &message, nullptr);
    }
  }
  if (data->hardwareBufferFull || data->droppedSamples)
    connection_note(sampling->connection, NOTE_STALLS,
                    "The stall sampler overflowed, so some of its samples are missing.");
  data->totalNumPcs = 0;
}

static void report(struct pc_sampling *sampling, const struct error *error) {
  connection_note(sampling->connection, NOTE_STALLS, "Stall sampling failed: %s.", error->text);
}

// If CUPTI cannot stop, the context stays marked as sampled, so gpucollect keeps PM sampling off.
static void disable(struct pc_sampling *sampling, int ordinal) {
  struct pc_sampler *sampler = &sampling->samplers[ordinal];
  struct error error;
  if (!CUPTI(&error, cuptiPCSamplingDisable,
             PARAMS(CUpti_PCSamplingDisableParams, .ctx = sampler->context))) {
    report(sampling, &error);
    return;
  }
  if (pc_sampling_needs_serial_tracing()) activity_trace_serially(sampling->activity, false);
  send_samples(sampling, ordinal, &sampler->final);
  if (sampler->final.remainingNumPcs)
    connection_note(sampling->connection, NOTE_STALLS,
                    "Some stall samples did not fit their buffer and are missing.");
  free(sampler->final.pPcData);
  free(sampler->polled.pPcData);
  sampler->final = sampler->polled = (CUpti_PCSamplingData){};
  sampler->context = nullptr;
  sampling->running--;
}

// `running` is raised before `may_overlap` is read, and pc_sampling_expect_overlap does the
// reverse. So when the two race, at least one of them sees the other.
void pc_sampling_start(struct pc_sampling *sampling, int ordinal, CUcontext context,
                       int period_log2) {
  struct pc_sampler *sampler = &sampling->samplers[ordinal];
  struct error error;
  sampling->running++;
  if (!is_possible(sampling)) {
    sampling->running--;
    return;
  }
  if (pc_sampling_needs_serial_tracing()) activity_trace_serially(sampling->activity, true);
  if (!CUPTI(&error, cuptiPCSamplingEnable, PARAMS(CUpti_PCSamplingEnableParams, .ctx = context))) {
    report(sampling, &error);
    if (pc_sampling_needs_serial_tracing()) activity_trace_serially(sampling->activity, false);
    sampling->running--;
    return;
  }
  sampler->context = context;
  if (choose_reasons(sampling, sampler, context, &error) &&
      configure(sampler, context, period_log2, &error))
    return;
  report(sampling, &error);
  disable(sampling, ordinal);
}

void pc_sampling_collect(struct pc_sampling *sampling, int ordinal) {
  struct pc_sampler *sampler = &sampling->samplers[ordinal];
  if (atomic_flag_test_and_set(&sampler->in_use)) return;
  for (bool more = sampler->context && sampler->polled.pPcData; more;) {
    struct error error;
    more = CUPTI(&error, cuptiPCSamplingGetData,
                 PARAMS(CUpti_PCSamplingGetDataParams, .ctx = sampler->context,
                        .pcSamplingData = &sampler->polled));
    if (!more) report(sampling, &error);
    more = more && sampler->polled.totalNumPcs && sampler->polled.remainingNumPcs;
    send_samples(sampling, ordinal, &sampler->polled);
  }
  atomic_flag_clear(&sampler->in_use);
}

void pc_sampling_stop(struct pc_sampling *sampling, int ordinal) {
  struct pc_sampler *sampler = &sampling->samplers[ordinal];
  pc_sampling_collect(sampling, ordinal);
  if (atomic_flag_test_and_set(&sampler->in_use)) return;
  if (sampler->context) disable(sampling, ordinal);
  atomic_flag_clear(&sampler->in_use);
}
