// The real CUPTI, which needs no GPU for this, accepts each chip's metrics. docs/gpus.md has the
// same table.
#include "collector/sampler/metrics.h"
#include "collector/inject/replay_metrics.h"
#include "schema/array.h"
#include "tests/unit/unit.h"

#include <string.h>

#define BIT(counter) (1U << COUNTER_##counter)

static const struct {
  const char *name;
  unsigned unsampled;
} chips[] = {
    {"TU102", BIT(DRAM) | BIT(TENSOR) | BIT(FP64)},
    {"TU104", BIT(DRAM) | BIT(TENSOR) | BIT(FP64)},
    {"GA100", BIT(LANES) | BIT(INTEGER) | BIT(BLOCKS)},
    {"GA102", BIT(LANES) | BIT(FP32) | BIT(FP64)},
    {"GA104", BIT(LANES) | BIT(FP32) | BIT(FP64)},
    {"AD102", BIT(LANES) | BIT(FP32) | BIT(FP64)},
    {"AD104", BIT(LANES) | BIT(FP32) | BIT(FP64)},
    {"GH100", 0},
#if CUDA_VERSION >= 12080
    {"GB100", 0},
    {"GB202", BIT(FP32) | BIT(FP64) | BIT(TENSOR) | BIT(INTEGER)},
#endif
};

static void samples_take_one_pass(void **state) {
  struct error error;
  for (size_t chip = 0; chip < COUNT_OF(chips); chip++) {
    struct metrics metrics = {0};
    if (!nvidia_load_cupti(FOR_COUNTERS, &error) ||
        !metrics_choose(&metrics, chips[chip].name, &error))
      fail_msg("%s: %s", chips[chip].name, error.text);
    unsigned missing = (1U << COUNTER_COUNT) - 1;
    for (size_t i = 0; i < metrics.set.count; i++) missing &= ~(1U << metrics.counters[i]);
    if (missing & ~chips[chip].unsampled)
      fail_msg("%s lacks counters %#x", chips[chip].name, missing);
    assert_int_equal(metrics.set.passes, 1);
    metric_set_free(&metrics.set);
  }
}

static void replays_measure_all_that_a_verdict_needs(void **state) {
  static const char *const needed[] = {"duration_ns",
                                       "l2_write_bytes",
                                       "sm_active",
                                       "warps",
                                       "issue",
                                       "fp32",
                                       "fp64",
                                       "tensor",
                                       "sfu",
                                       "integer",
                                       "l1",
                                       "l2",
                                       "dram",
                                       "dram_read_bytes",
                                       "dram_write_bytes",
                                       "fp32_flops",
                                       "fp64_flops",
                                       "global_sectors",
                                       "global_requests",
                                       "global_bytes",
                                       "atomic_sectors",
                                       "atomic_unit",
                                       "lanes",
                                       "local_bytes",
                                       "bank_conflicts",
                                       "l1_hit_rate",
                                       "l2_hit_rate",
                                       "stall_long_scoreboard"};
  struct error error;
  for (size_t chip = 0; chip < COUNT_OF(chips); chip++) {
    struct replay_metrics metrics = {0};
    if (!nvidia_load_cupti(FOR_COUNTERS, &error) ||
        !replay_metrics_choose(&metrics, chips[chip].name, &error))
      fail_msg("%s: %s", chips[chip].name, error.text);
    for (size_t n = 0; n < COUNT_OF(needed); n++) {
      bool found = false;
      for (size_t i = 0; i < metrics.set.count; i++)
        found |= !strcmp(metrics.rows[i]->quantity, needed[n]);
      if (!found) fail_msg("%s lacks %s", chips[chip].name, needed[n]);
    }
    metric_set_free(&metrics.set);
  }
}

RUN_TESTS(cmocka_unit_test(samples_take_one_pass),
          cmocka_unit_test(replays_measure_all_that_a_verdict_needs))
