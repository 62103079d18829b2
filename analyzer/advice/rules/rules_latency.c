// Rules for page faults, atomics, spills and other causes of stalls.
#include "analyzer/advice/rules/rules.h"

#include <inttypes.h>

// A share of the atomic unit's peak. Contention on a single address keeps it about a third busy.
#define BUSY_ATOMIC_UNIT 0.30

double rule_page_faults(struct kernel_model *model) {
  if (model->cluster->durations->paging < PAGING) return 1;
  model_print(model,
              "For %.0f%% of its time, managed memory that it touches is being faulted in, a few "
              "pages at a time.",
              100 * model->cluster->durations->paging);
  return model_time_bound(model, PIPES | MEMORY);
}

double rule_atomics(struct kernel_model *model) {
  const struct replay_result *replay = model->replay;
  if (!model_has_verdict(model, BUDGET_LATENCY) || (replay && replay->atomic_sectors == 0))
    return 1;
  if (replay && replay->atomic_unit >= BUSY_ATOMIC_UNIT)
    model_print(model,
                "Its atomics crowd on few addresses, and are done one after another: %.0f in each "
                "launch.",
                replay->atomic_sectors);
  else if (model_stall_share(model, "drain") >= DOMINANT_STALL_SHARE)
    model_print(
        model,
        "In %.0f%% of its stalls it waits for its writes to finish while memory is far from busy, "
        "as when atomics crowd on few addresses.",
        100 * model_stall_share(model, "drain"));
  else
    return 1;
  return model_time_bound(model, BIT(DRAM));
}

double rule_spills(struct kernel_model *model) {
  const struct replay_result *replay = model->replay;
  if (!replay || model_has_verdict(model, BUDGET_COMPUTE)) return 1;
  // A global sector holds 32 bytes, and a shared memory wavefront moves up to 128.
  double share = replay->local_bytes / (replay->local_bytes + 32 * replay->global_sectors +
                                        128 * replay->shared_wavefronts);
  if (!(share >= NOTABLE_WASTE)) return 1;
  model_print(model,
              "With %" PRId64 " registers a thread, %.0f%% of its memory traffic is local: spilled "
              "registers, or arrays with a variable index.",
              model->kernel->config->registers, 100 * share);
  model_scale(model, MEMORY, 1 - share);
  return model_time_bound(model, MEMORY | (PIPES & ~BIT(ISSUE)));
}

double rule_barrier_waits(struct kernel_model *model) {
  // Warps that feed tensor cores wait at barriers by design.
  if (!model_has_verdict(model, BUDGET_LATENCY) ||
      model_stall_share(model, "barrier") < DOMINANT_STALL_SHARE ||
      model->load[COUNTER_TENSOR] > NEAR_TIE)
    return 1;
  model_print(model,
              "In %.0f%% of its stalls, warps wait at a barrier for the rest of their block.",
              100 * model_stall_share(model, "barrier"));
  return model_time_bound(model, BIT(DRAM) | BIT(L2));
}

// This is the fallback for a latency-bound kernel that no more specific rule explains.
double rule_latency(struct kernel_model *model) {
  if (!model_has_verdict(model, BUDGET_LATENCY)) return 1;
  model_print(model, "It uses no resource beyond %.0f%% of its peak",
              ceil(100 * model_highest_load(model, PIPES | MEMORY)));
  const struct stall_share *stall = model->kernel->stalls->leading;
  model_print(model, "%s%s.", stall ? ", and its warps are most often " : "",
              stall ? stall->words : "");
  return model_time_bound(model, PIPES | MEMORY);
}
