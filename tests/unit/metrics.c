// Checks that the real CUPTI, which needs no GPU for this, accepts each chip's metrics. The manual
// has the same table. `make test-cupti` runs this on each release, through GPUCOLLECT_CUPTI.
#include "collector/pm_sampler/metrics.h"
#include "collector/inject/profile/replay_metrics.h"
#include "schema/base/array.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define BIT(counter) (1U << COUNTER_##counter)
#define NO_DRAM (BIT(DRAM) | BIT(READ_BYTES) | BIT(WRITE_BYTES))
#define FLOATS (BIT(FP32) | BIT(FP64))
#define L2_ACCESS (BIT(L2_REQUESTS) | BIT(L2_SECTORS))

enum { V12_8 = 26, V12_9 = 28, V13_0 = 130099, V13_1 = 130199, ANY = INT32_MAX };

// The first row counts that matches a chip and has not been outlived by the release.
struct expectation {
  const char *chips;
  int64_t last_version;
  unsigned unsampled;
};

static const struct expectation access_table[] = {
    {"GA100", V12_8, BIT(MEMORY_INSTRUCTIONS) | BIT(WRITEBACKS) | L2_ACCESS},
    {"GA100", ANY, BIT(MEMORY_INSTRUCTIONS) | BIT(WRITEBACKS)},
    {"@(GH100|GB10?)", V12_8, L2_ACCESS},
    {"@(GH100|GB10?)", ANY, 0},
    {"GB110", V13_0, 0},
    {"TU*", ANY, BIT(MEMORY_INSTRUCTIONS) | L2_ACCESS},
    {"GB20B", V12_9, BIT(MEMORY_INSTRUCTIONS) | L2_ACCESS},
    {"*", V12_8, BIT(MEMORY_INSTRUCTIONS) | L2_ACCESS},
    {"@(GA|AD)*", ANY, BIT(MEMORY_INSTRUCTIONS) | BIT(L2_SECTORS)},
    {"*", ANY, BIT(MEMORY_INSTRUCTIONS)},
};

static const struct expectation table[] = {
    {"TU*", ANY, BIT(DRAM) | BIT(TENSOR) | BIT(FP64)},
    {"GA100", V12_8, BIT(LANES) | BIT(INTEGER) | BIT(BLOCKS) | BIT(L2)},
    {"GA100", ANY, BIT(LANES) | BIT(INTEGER) | BIT(BLOCKS)},
    {"GA10B", V13_0, BIT(LANES) | FLOATS | NO_DRAM},
    {"GA10B", ANY, BIT(LANES) | BIT(FP64) | NO_DRAM},
    {"@(GA|AD)*", V13_0, BIT(LANES) | FLOATS},
    {"@(GA|AD)*", ANY, BIT(LANES) | BIT(FP64)},
    {"@(GH100|GB100|GB102)", ANY, 0},
    {"GB11?", ANY, BIT(FP64)},
    {"GB10B", V12_8, FLOATS | NO_DRAM | BIT(BLOCKS) | BIT(L2)},
    {"GB10B", ANY, FLOATS | NO_DRAM | BIT(BLOCKS)},
    {"GB20[BC]", V12_9, FLOATS | BIT(TENSOR) | BIT(INTEGER) | NO_DRAM | BIT(L2)},
    {"GB20[BC]", V13_0, FLOATS | BIT(TENSOR) | BIT(INTEGER) | NO_DRAM},
    {"GB20[BC]", ANY, BIT(FP64) | NO_DRAM},
    {"GB20?", V12_8, FLOATS | BIT(INTEGER) | BIT(L2)},
    {"GB20?", V13_0, FLOATS | BIT(TENSOR) | BIT(INTEGER)},
    {"GB20?", ANY, BIT(FP64)},
};

static struct chip {
  const char *name;
  unsigned unsampled;
} chips[64];
static size_t chip_count;

static const struct expectation *find_row(const struct expectation *rows, size_t count,
                                          const char *chip) {
  for (const struct expectation *row = rows; row < rows + count; row++)
    if (cupti_in_use.version <= row->last_version && !fnmatch(row->chips, chip, FNM_EXTMATCH))
      return row;
  return nullptr;
}

// Every chip from Turing on that this release knows.
static void list_chips(void) {
  struct error error;
  if (!loader_load_driver(&error) && CUDA_VERSION >= 13020 && !getenv(ENV_CUPTI)) skip();
  if (!loader_load_cupti(FOR_REPLAYS, nullptr, &error)) fail_msg("%s", error.text);
  typeof(cuptiProfilerHostGetSupportedChips) *list =
      dlsym(dlopen(cupti_in_use.path, RTLD_NOW), "cuptiProfilerHostGetSupportedChips");
  CUpti_Profiler_Host_GetSupportedChips_Params known = {
      CUpti_Profiler_Host_GetSupportedChips_Params_STRUCT_SIZE};
  assert_int_equal(list(&known), CUPTI_SUCCESS);
  chip_count = 0;
  for (size_t i = 0; i < MIN(known.numChips, COUNT_OF(chips)); i++) {
    const char *name = known.ppChipNames[i];
    const struct expectation *row = find_row(table, COUNT_OF(table), name),
                             *access = find_row(access_table, COUNT_OF(access_table), name);
    if (row && access)
      chips[chip_count++] = (struct chip){name, row->unsampled | access->unsampled};
    else if (cupti_in_use.version <= V13_1 &&
             fnmatch("@(G[MPV]*|T[0-9]*)", known.ppChipNames[i], FNM_EXTMATCH))
      fail_msg("the table lacks %s", known.ppChipNames[i]);
  }
  assert_true(chip_count >= 18);
}

// Releases that are later than those checked may only have more.
static void samples_take_one_pass(void **state) {
  struct error error;
  list_chips();
  for (const struct chip *chip = chips; chip < chips + chip_count; chip++) {
    struct metrics metrics = {};
    if (!metrics_choose(&metrics, chip->name, &error)) fail_msg("%s: %s", chip->name, error.text);
    unsigned missing = (1U << COUNTER_COUNT) - 1;
    for (size_t i = 0; i < metrics.set.count; i++) missing &= ~(1U << metrics.counters[i]);
    if (cupti_in_use.version <= V13_1 ? missing != chip->unsampled : missing & ~chip->unsampled)
      fail_msg("%s lacks counters %#x", chip->name, missing);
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
  list_chips();
  for (size_t chip = 0; chip < chip_count; chip++) {
    // CUPTI 12.9 knows GB10's name, but few of its counters. That GPU needs CUDA 13.
    if (cupti_in_use.version <= V12_9 && !strcmp(chips[chip].name, "GB20B")) continue;
    struct replay_metrics metrics = {};
    if (!replay_metrics_choose(&metrics, chips[chip].name, &error))
      fail_msg("%s: %s", chips[chip].name, error.text);
    for (size_t n = 0; n < COUNT_OF(needed); n++) {
      // Chips that share the host's memory have no DRAM of their own.
      bool found = chips[chip].unsampled & BIT(READ_BYTES) && !strncmp(needed[n], "dram", 4);
      for (size_t i = 0; i < metrics.set.count; i++)
        found |= !strcmp(metrics.rows[i]->quantity, needed[n]);
      if (!found) fail_msg("%s lacks %s", chips[chip].name, needed[n]);
    }
    metric_set_free(&metrics.set);
  }
}

RUN_TESTS(cmocka_unit_test(samples_take_one_pass),
          cmocka_unit_test(replays_measure_all_that_a_verdict_needs))
