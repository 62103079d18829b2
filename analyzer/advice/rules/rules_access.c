// Rules for uncoalesced access and bank conflicts. The kernel's analysis has found the waste, and
// these say what removing it would gain.
#include "analyzer/advice/rules/rules.h"

#include <inttypes.h>

static void print_line(const struct kernel_model *model) {
  const struct hot_line *line = model->cluster->access.line;
  if (line)
    model_print(model, " Most of the waiting is at %s:%" PRId64 ".", line->file, line->line);
}

static void print_wavefronts(const struct kernel_model *model, const char *memory) {
  const struct access *access = &model->cluster->access;
  if (access->basis == BASIS_SAMPLED)
    model_print(
        model,
        "Its loads and stores take %.1f passes through %s each, where 4-byte values side by "
        "side take one.",
        access->wavefronts, memory);
  else
    model_print(model,
                "Its warps wait for %s, which works %.0f cycles for each instruction of any kind.",
                memory, access->l1_cycles);
}

double rule_bank_conflicts(struct kernel_model *model) {
  const struct access *access = &model->cluster->access;
  const struct replay_result *replay = model->replay;
  if (access->waste != WASTE_BANK_CONFLICTS) return 1;
  if (access->basis == BASIS_EXACT) {
    model_print(model, "Bank conflicts take %.0f%% of the cycles of its shared memory.",
                100 * replay->conflict_share);
    model_scale(model, BIT(L1),
                1 - replay->bank_conflicts /
                        (replay->shared_wavefronts + replay->global_sectors / 4));
  } else {
    print_wavefronts(model, "shared memory");
  }
  print_line(model);
  if (access->basis == BASIS_ESTIMATED) return model_time_bound(model, PIPES | BIT(L2) | BIT(DRAM));
  if (access->basis == BASIS_EXACT) return model_predicted_time(model);
  model_scale(model, BIT(L1), 1 / access->wavefronts);
  // Wide accesses need several passes even without conflicts, and show as more write-backs.
  bool is_narrow = model->load[COUNTER_WRITEBACKS] <= model->load[COUNTER_MEMORY_INSTRUCTIONS];
  return is_narrow && model_limited_by(model, BIT(L1)) ? model_predicted_time(model)
                                                       : model_time_bound(model, PIPES | MEMORY);
}

static double coalesce_replayed(struct kernel_model *model) {
  const struct replay_result *replay = model->replay;
  double used = replay->used_share;
  model_print(model, "Its threads use %.0f%% of the bytes that their loads and stores move.",
              100 * used);
  // The caches may serve the rest of each sector, so DRAM's waste is computed from its own traffic.
  double dram_used = fmin(replay->global_bytes / (replay->counters[COUNTER_READ_BYTES] +
                                                  replay->counters[COUNTER_WRITE_BYTES]),
                          1);
  model_scale(model, BIT(L1) | BIT(L2), used);
  model_scale(model, BIT(DRAM), dram_used);
  return model_limited_by(model, BIT(DRAM)) ? model_predicted_time(model)
                                            : model_time_bound(model, PIPES | MEMORY);
}

// The samples do not show how many bytes a thread wants. The bound takes that to be four, so that
// each instruction needs one wavefront and 128 bytes.
static double coalesce_sampled(struct kernel_model *model) {
  const struct access *access = &model->cluster->access;
  const double *load = model->load;
  double needed_bytes = 128 * load[COUNTER_MEMORY_INSTRUCTIONS];
  print_wavefronts(model, "L1");
  if (access->delivered_share < 1)
    model_print(model, " Its threads get at most %.0f%% of the bytes that it reads from DRAM.",
                ceil(100 * access->delivered_share));
  model_scale(model, BIT(L1), 1 / access->wavefronts);
  // L2 is limited by its requests as much as by their bytes.
  model_scale(model, BIT(L2), fmin(1, fmin(4, access->sectors_per_request) / access->l2_sectors));
  model_scale(model, BIT(DRAM),
              fmin(1, needed_bytes / (load[COUNTER_READ_BYTES] + load[COUNTER_WRITE_BYTES])));
  return model_time_bound(model, PIPES | MEMORY);
}

double rule_uncoalesced(struct kernel_model *model) {
  const struct access *access = &model->cluster->access;
  if (access->waste != WASTE_UNCOALESCED) return 1;
  if (access->basis == BASIS_ESTIMATED) print_wavefronts(model, "L1");
  double remaining = access->basis == BASIS_EXACT     ? coalesce_replayed(model)
                     : access->basis == BASIS_SAMPLED ? coalesce_sampled(model)
                                                      : model_time_bound(model, PIPES);
  print_line(model);
  return remaining;
}
