// The table of PM sampling metrics, and the search for a set that fits in one pass.
#include "collector/pm_sampler/metrics.h"

#include "schema/base/array.h"

#include <math.h>
#include <string.h>

enum { MAX_NAMES = 5 };

// The most important counters come first. For each, the first name that fits is used, and Hopper's
// names lead. Before 12.9, CUPTI cannot sample DRAM bytes, so they are derived from a share of
// peak.
static const struct {
  enum counter counter;
  const char *names[MAX_NAMES];
} choices[COUNTER_COUNT] = {
    {COUNTER_SM_ACTIVE, {SHARE("sm__cycles_active")}},
    {COUNTER_DRAM, {SHARE("gpu__dram_throughput")}},
    {COUNTER_READ_BYTES,
     {"dram__bytes_read.sum", "dram__bytes_op_read.sum", SHARE("dram__read_throughput"),
      SHARE("dramc__read_throughput")}},
    {COUNTER_WRITE_BYTES,
     {"dram__bytes_write.sum", "dram__bytes_op_write.sum", SHARE("dram__write_throughput"),
      SHARE("dramc__write_throughput")}},
    {COUNTER_ISSUE, {SHARE("sm__inst_executed_realtime")}},
    {COUNTER_WARPS, {SHARE("sm__warps_active_realtime")}},
    {COUNTER_L2,
     {SHARE("LTS.TriageCompute.lts__throughput"), SHARE("LTS.TriageAC.lts__throughput"),
      SHARE("LTS.TriageA.lts__throughput"), SHARE("lts__t_sectors")}},
    {COUNTER_L1,
     {SHARE("SM_A.TriageCompute.l1tex__throughput"), SHARE("SM_A.TriageAC.l1tex__throughput"),
      SHARE("SM.TriageA.l1tex__throughput"), SHARE("l1tex__data_pipe_lsu_wavefronts")}},
    {COUNTER_TENSOR, {SHARE("sm__pipe_tensor_cycles_active_realtime")}},
    {COUNTER_FP32,
     {SHARE("TPC.TriageCompute.sm__inst_executed_pipe_fma_realtime"),
      SHARE("TPC.TriageCompute.sm__pipe_fma_cycles_active_realtime"),
      SHARE("SM_C.TriageAC.smsp__inst_executed_pipe_fma"),
      SHARE("sm__inst_executed_pipe_fma_realtime"), SHARE("sm__pipe_fma_cycles_active")}},
    {COUNTER_FP64,
     {SHARE("TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime"),
      SHARE("sm__pipe_fp64_cycles_active")}},
    {COUNTER_SFU,
     {SHARE("SM_A.TriageCompute.sm__inst_executed_pipe_xu_realtime"),
      SHARE("sm__inst_executed_pipe_xu_realtime")}},
    {COUNTER_INTEGER,
     {SHARE("TPC.TriageCompute.sm__inst_executed_pipe_alu_realtime"),
      SHARE("sm__inst_executed_pipe_alu_realtime")}},
    {COUNTER_CYCLES, {"sm__cycles_elapsed.avg"}},
    {COUNTER_BLOCKS, {"gr__ctas_launched_realtime.sum", "gr__ctas_launched.sum"}},
    {COUNTER_LANES, {SHARE("sm__thread_inst_executed_pred_on_realtime")}},
    {COUNTER_MEMORY_INSTRUCTIONS, {"sm__inst_executed_pipe_l1tex_realtime.sum"}},
    {COUNTER_WAVEFRONTS,
     {"SM_A.TriageCompute.l1tex__data_pipe_lsu_wavefronts.sum",
      "SM_A.TriageAC.l1tex__data_pipe_lsu_wavefronts.sum", "l1tex__data_pipe_lsu_wavefronts.sum"}},
    {COUNTER_WRITEBACKS,
     {"SM_A.TriageCompute.l1tex__lsu_writeback_active.sum",
      "SM_A.TriageAC.l1tex__lsu_writeback_active.sum", "l1tex__lsu_writeback_active.sum"}},
    {COUNTER_L2_REQUESTS, {"lts__t_requests_srcunit_tex.sum"}},
    {COUNTER_L2_SECTORS, {"lts__t_sectors_srcunit_tex.sum"}},
};

static bool fits(struct metrics *metrics, const char *chip, struct error *error) {
  return metric_set_open(&metrics->set, CUPTI_PROFILER_TYPE_PM_SAMPLING, chip, error) &&
         metric_set_configure(&metrics->set, error) &&
         (metrics->set.passes == 1 ||
          FAIL(error, "the counters of %s do not fit in one pass", chip));
}

static void add(struct metrics *metrics, size_t choice, size_t name) {
  metrics->set.names[metrics->set.count] = choices[choice].names[name];
  metrics->counters[metrics->set.count++] = choices[choice].counter;
}

bool metrics_choose(struct metrics *metrics, const char *chip, struct error *error) {
  *metrics = (struct metrics){};
  for (size_t choice = 0; choice < COUNT_OF(choices); choice++) add(metrics, choice, 0);
  if (fits(metrics, chip, error)) return true;
  metrics->set.count = 0;
  for (size_t choice = 0; choice < COUNT_OF(choices); choice++)
    for (size_t name = 0; name < MAX_NAMES && choices[choice].names[name]; name++) {
      add(metrics, choice, name);
      if (fits(metrics, chip, error)) break;
      metrics->set.count--;
    }
  return metrics->set.count ? fits(metrics, chip, error)
                            : error_about(error, "this CUPTI cannot sample this GPU");
}

bool metrics_evaluate(struct metrics *metrics, const uint8_t *image, size_t image_size,
                      size_t entry, double peak_dram_gb_per_s, struct sample_record *sample,
                      struct error *error) {
  double values[COUNTER_COUNT] = {};
  if (!metric_set_evaluate(&metrics->set, image, image_size, entry, values, error)) return false;
  for (size_t counter = 0; counter < COUNTER_COUNT; counter++) sample->counters[counter] = UNKNOWN;
  for (size_t i = 0; i < metrics->set.count; i++) {
    double value = values[i];
    if (metrics->counters[i] < COUNTER_FIRST_AMOUNT)
      value *= SHARE_ONE / 100.0;
    else if (strstr(metrics->set.names[i], SHARE("")))
      value *= peak_dram_gb_per_s * (double)(sample->end_ns - sample->start_ns) / 100;
    if (value >= 0 && value < 0x1p62) sample->counters[metrics->counters[i]] = llround(value);
  }
  return true;
}
