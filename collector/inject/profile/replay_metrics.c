// The table of replay metrics. The L1 and L2 shares use the same metrics as PM sampling, so that
// one threshold serves both. The rest are the full-precision forms, which makes a replay an
// independent check of the samples.
#include "collector/inject/profile/replay_metrics.h"

#include "schema/base/array.h"

#include <string.h>

// clang-format off
#define PERCENT (SHARE_ONE / 100.0)
#define OF_PEAK(quantity, base) {quantity, SHARE(base), PERCENT, .fallback = true}
#define SUM(quantity, base, weight) {quantity, base ".sum", weight}
#define OPERATION(quantity, op, weight) \
  SUM(quantity, "smsp__sass_thread_inst_executed_op_" op "_pred_on", weight)
#define TENSOR(precision, path) SUM("tensor_" precision "_ops", "sm__ops_path_tensor_src_" path, 1)
#define STALL(reason) SUM("stall_" reason, "smsp__warps_issue_stalled_" reason, 1)

static const struct replay_metric rows[] = {
  SUM("duration_ns", "gpu__time_duration", 1),
  OF_PEAK("sm_active", "sm__cycles_active"), OF_PEAK("warps", "sm__warps_active"),
  OF_PEAK("lanes", "smsp__thread_inst_executed_pred_on"),
  OF_PEAK("issue", "sm__inst_executed"), OF_PEAK("fp32", "sm__inst_executed_pipe_fma"),
  OF_PEAK("fp64", "sm__pipe_fp64_cycles_active"),
  OF_PEAK("tensor", "sm__pipe_tensor_cycles_active"),
  OF_PEAK("sfu", "sm__inst_executed_pipe_xu"), OF_PEAK("integer", "sm__inst_executed_pipe_alu"),
  OF_PEAK("l1", "SM_A.TriageCompute.l1tex__throughput"),
  OF_PEAK("l1", "SM_A.TriageAC.l1tex__throughput"), OF_PEAK("l1", "SM.TriageA.l1tex__throughput"),
  OF_PEAK("l1", "l1tex__data_pipe_lsu_wavefronts"),
  OF_PEAK("l2", "LTS.TriageCompute.lts__throughput"), OF_PEAK("l2", "LTS.TriageAC.lts__throughput"),
  OF_PEAK("l2", "LTS.TriageA.lts__throughput"), OF_PEAK("l2", "lts__t_sectors"),
  OF_PEAK("dram", "gpu__dram_throughput"),
  SUM("dram_read_bytes", "dram__bytes_read", 1),
  {"dram_read_bytes", "dram__bytes_op_read.sum", 1, .fallback = true},
  SUM("dram_write_bytes", "dram__bytes_write", 1),
  {"dram_write_bytes", "dram__bytes_op_write.sum", 1, .fallback = true},

  SUM("l2_write_bytes", "lts__t_sectors_op_write", 32), SUM("l2_write_bytes", "lts__t_sectors_op_red", 32),
  SUM("l2_write_bytes", "lts__t_sectors_op_atom", 32),

  OPERATION("fp32_flops", "fadd", 1), OPERATION("fp32_flops", "fmul", 1),
  OPERATION("fp32_flops", "ffma", 2),
  OPERATION("fp64_flops", "dadd", 1), OPERATION("fp64_flops", "dmul", 1),
  OPERATION("fp64_flops", "dfma", 2),
  // A half-precision instruction works on a pair.
  OPERATION("fp16_flops", "hadd", 2), OPERATION("fp16_flops", "hmul", 2),
  OPERATION("fp16_flops", "hfma", 4),
  TENSOR("fp16", "fp16"), TENSOR("fp16", "fp16_dst_fp16"), TENSOR("fp16", "fp16_dst_fp32"),
  TENSOR("fp16", "bf16_dst_fp32"), TENSOR("fp16", "fp16_bf16_tf32_dst_fp32"),
  TENSOR("tf32", "tf32_dst_fp32"), TENSOR("fp64", "fp64"),
  TENSOR("fp8", "fp8"), TENSOR("fp8", "fp8_dst_fp16"), TENSOR("fp8", "fp8_dst_fp32"),
  TENSOR("fp8", "fp4_dst_fp32"), TENSOR("fp8", "fp4_fp6_dst_fp16"),
  TENSOR("fp8", "fp4_fp6_dst_fp32"), TENSOR("fp8", "fp4_fp6_fp8_dst_fp16"),
  TENSOR("fp8", "fp4_fp6_fp8_dst_fp32"),
  TENSOR("int8", "int8"),

  SUM("global_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld", 1),
  SUM("global_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_st", 1),
  SUM("global_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld", 1),
  SUM("global_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st", 1),
  SUM("global_bytes", "smsp__sass_data_bytes_mem_global_op_ld", 1),
  SUM("global_bytes", "smsp__sass_data_bytes_mem_global_op_st", 1),
  SUM("global_bytes", "smsp__sass_data_bytes_mem_global_op_ldgsts", 1),
  SUM("atomic_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_red", 1),
  SUM("atomic_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_atom", 1),
  {"atomic_unit", "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed", PERCENT},
  SUM("local_bytes", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld", 32),
  SUM("local_bytes", "l1tex__t_sectors_pipe_lsu_mem_local_op_st", 32),
  SUM("bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared", 1),
  SUM("shared_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared", 1),
  {"l1_hit_rate", "l1tex__t_sector_hit_rate.pct", PERCENT},
  {"l2_hit_rate", "lts__t_sector_hit_rate.pct", PERCENT},

  STALL("barrier"), STALL("branch_resolving"), STALL("dispatch_stall"), STALL("drain"),
  STALL("imc_miss"), STALL("lg_throttle"), STALL("long_scoreboard"), STALL("math_pipe_throttle"),
  STALL("membar"), STALL("mio_throttle"), STALL("misc"), STALL("not_selected"),
  STALL("short_scoreboard"), STALL("sleeping"), STALL("tex_throttle"), STALL("wait"),
  // These two quantities take the names that PC sampling uses for them.
  SUM("stall_warpgroup_arrive", "smsp__warps_issue_stalled_gmma", 1),
  SUM("stall_no_instructions", "smsp__warps_issue_stalled_no_instruction", 1),
};
// clang-format on
static_assert(COUNT_OF(rows) <= MAX_METRICS, "a set must hold every row");

static bool find_offered(const struct metric_set *set, bool offered[COUNT_OF(rows)],
                         struct error *error) {
  for (CUpti_MetricType type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
    CUpti_Profiler_Host_GetBaseMetrics_Params *list = PARAMS(
        CUpti_Profiler_Host_GetBaseMetrics_Params, .pHostObject = set->host, .metricType = type);
    if (!CUPTI(error, cuptiProfilerHostGetBaseMetrics, list)) return false;
    for (size_t base = 0; base < list->numMetrics; base++) {
      size_t length = strlen(list->ppMetricNames[base]);
      for (size_t i = 0; i < COUNT_OF(rows); i++)
        offered[i] |= !strncmp(rows[i].name, list->ppMetricNames[base], length) &&
                      rows[i].name[length] == '.';
    }
  }
  return true;
}

bool replay_metrics_choose(struct replay_metrics *metrics, const char *chip, struct error *error) {
  struct metric_set *set = &metrics->set;
  bool offered[COUNT_OF(rows)] = {true};
  if (!metric_set_open(set, CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip, error) ||
      !find_offered(set, offered, error))
    return false;
  set->count = 0;
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    bool given = set->count && !strcmp(metrics->rows[set->count - 1]->quantity, rows[i].quantity);
    if (!offered[i] || (given && rows[i].fallback)) continue;
    metrics->rows[set->count] = &rows[i];
    set->names[set->count++] = rows[i].name;
  }
  return metric_set_configure(set, error);
}
