// Mock PC sampling. At the usual period, a kernel yields one sample each microsecond, all with the
// same stall reason.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const reasons[] = {"long_scoreboard", "long_scoreboard_not_issued", "wait"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool enabled;
static uint32_t period_log2;
static CUpti_PCSamplingData *final;
static struct seen {
  const struct mock_kernel *kernel;
  uint32_t samples;
} seen[64];
static size_t seen_count;

static CUpti_ComputeCrcCallbackFunc compute_checksum;

CUptiResult cuptiRegisterComputeCrcCallback(CUpti_ComputeCrcCallbackFunc funcComputeCubinCrc) {
  MAY_FAIL();
  compute_checksum = funcComputeCubinCrc;
  return CUPTI_SUCCESS;
}

// Loads a module that has a line table, and is large enough to be sent in several pieces.
static uint64_t load_module(void) {
  static const struct module {
    Elf64_Ehdr file;
    char code[3 * CUBIN_PIECE_BYTES], names[16];
    Elf64_Shdr section;
  } module = {
      {ELFMAG, .e_shoff = offsetof(struct module, section), .e_shnum = 1},
      .names = ".debug_line",
      .section = {.sh_offset = offsetof(struct module, names), .sh_size = sizeof module.names}};
  uint64_t checksum = 0;
  if (compute_checksum) compute_checksum(&module, sizeof module, &checksum);
  return checksum;
}

// Each instruction has a line of its own.
CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams *pParams) {
  MAY_FAIL();
  while (getenv("MOCK_LINES_HANG")) pause();
  if (!memmem(pParams->cubin, pParams->cubinSize, ".debug_line", 12))
    return CUPTI_ERROR_INVALID_PARAMETER;
  pParams->lineNumber = (uint32_t)(pParams->pcOffset / 16);
  pParams->fileName = strdup("/home/someone/chase.cu");
  pParams->dirName = strdup("/home/someone");
  return CUPTI_SUCCESS;
}

void pc_sampling_see(struct mock_kernel *kernel, bool in_graph) {
  pthread_mutex_lock(&lock);
  if (in_graph && !kernel->graphed) kernel->hidden_from_pc_sampling = !enabled;
  kernel->graphed |= in_graph;
  size_t at = 0;
  while (at < seen_count && seen[at].kernel != kernel) at++;
  // Before 12.8, samples are in patched copies of the functions while concurrent kernels are
  // traced.
  bool patched = mock_version() < 26 && tracing_records(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (enabled && !patched && !kernel->hidden_from_pc_sampling && at < COUNT_OF(seen)) {
    if (at == seen_count) seen[seen_count++] = (struct seen){kernel};
    seen[at].samples += (uint32_t)((kernel->duration_ns << (16 - period_log2)) / MICROSECOND);
  }
  pthread_mutex_unlock(&lock);
}

// Returns the samples of all but `left` functions. Polling leaves one behind, as the real CUPTI
// keeps what it has not decoded yet.
static void hand_out(CUpti_PCSamplingData *data, size_t left) {
  pthread_mutex_lock(&lock);
  for (data->totalNumPcs = 0; seen_count > left; data->totalNumPcs++) {
    const struct seen *next = &seen[--seen_count];
    CUpti_PCSamplingPCData *row = &data->pPcData[data->totalNumPcs];
    uint32_t reason = 0;
    while (reason + 1 < COUNT_OF(reasons) && strcmp(reasons[reason], next->kernel->stall) != 0)
      reason++;
    row->functionName = (char *)next->kernel->name;
    row->cubinCrc = next->kernel->line ? load_module() : 0;
    row->pcOffset = UINT64_C(16) * next->kernel->line;
    row->stallReasonCount = 1;
    row->stallReason[0] = (CUpti_PCSamplingStallReason){reason, next->samples};
  }
  pthread_mutex_unlock(&lock);
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *pParams) {
  MAY_FAIL();
  breach_if(!driver_is_idle(), "PC sampling was started on a busy context");
  breach_if(mock_version() < 22, "PC sampling was started in a CUPTI that deadlocks");
  board_claim(&board()->pc_owner, &board()->pm_owner);
  enabled = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams) {
  MAY_FAIL();
  breach_if(!driver_is_idle(), "PC sampling was stopped on a busy context");
  if (final) hand_out(final, 0);
  final = nullptr;
  enabled = false;
  board()->pc_owner = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *pParams) {
  MAY_FAIL();
  hand_out(pParams->pcSamplingData, 1);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *pParams) {
  MAY_FAIL();
  *pParams->numStallReasons = COUNT_OF(reasons);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *pParams) {
  MAY_FAIL();
  for (uint32_t i = 0; i < COUNT_OF(reasons); i++) {
    pParams->stallReasonIndex[i] = i;
    snprintf(pParams->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE,
             "smsp__pcsamp_warps_issue_stalled_%s", reasons[i]);
  }
  return CUPTI_SUCCESS;
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams) {
  MAY_FAIL();
  for (size_t i = 0; i < pParams->numAttributes; i++) {
    const CUpti_PCSamplingConfigurationInfo *info = &pParams->pPCSamplingConfigurationInfo[i];
    if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
      final = info->attributeData.samplingDataBufferData.samplingDataBuffer;
    if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
      period_log2 = info->attributeData.samplingPeriodData.samplingPeriod;
  }
  return CUPTI_SUCCESS;
}
