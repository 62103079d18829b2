// Ways to use memory badly, and other waits. Most need a replay's counts to be sure.
#include "analyzer/advice/rules.h"

#include <inttypes.h>

#define NOTABLE_WASTE 0.25 // of sectors or cycles
#define LEADING_WAITS 0.40
#define CONFLICT_CYCLES 2.0   // of L1 for each instruction
#define BUSY_ATOMIC_UNIT 0.30 // a queue for one address keeps it a third busy

double rule_page_faults(struct patient *patient) {
  if (patient->band->paging < PAGING) return 1;
  patient_say(patient,
              "For %.0f%% of its time, managed memory that it touches is being faulted in, a few "
              "pages at a time.",
              100 * patient->band->paging);
  return patient_bounded(patient, PIPES | MEMORY);
}

double rule_atomics(struct patient *patient) {
  const struct replay_result *replay = patient->replay;
  if (!patient_is(patient, BUDGET_LATENCY) || (replay && replay->atomic_sectors == 0)) return 1;
  if (replay && replay->atomic_unit >= BUSY_ATOMIC_UNIT)
    patient_say(patient,
                "Its atomics crowd on few addresses, and are done one after another: %.0f in each "
                "launch.",
                replay->atomic_sectors);
  else if (patient_waits(patient, "drain") >= LEADING_WAITS)
    patient_say(
        patient,
        "In %.0f%% of its stalls it waits for its writes to finish while memory is far from busy, "
        "as when atomics crowd on few addresses.",
        100 * patient_waits(patient, "drain"));
  else
    return 1;
  return patient_bounded(patient, BIT(DRAM));
}

double rule_spills(struct patient *patient) {
  const struct replay_result *replay = patient->replay;
  if (!replay || patient_is(patient, BUDGET_COMPUTE)) return 1;
  double share = replay->local_bytes / (replay->local_bytes + 32 * replay->global_sectors +
                                        128 * replay->shared_wavefronts);
  if (!(share >= NOTABLE_WASTE)) return 1;
  patient_say(patient,
              "With %" PRId64 " registers a thread, %.0f%% of its memory traffic is local: spilled "
              "registers, or arrays with a variable index.",
              patient->kernel->config->registers, 100 * share);
  patient_scale(patient, MEMORY, 1 - share);
  return patient_bounded(patient, MEMORY | (PIPES & ~BIT(ISSUE)));
}

double rule_bank_conflicts(struct patient *patient) {
  const struct replay_result *replay = patient->replay;
  if (replay && !isnan(replay->shared_wavefronts)) {
    if (!(replay->conflict_share >= NOTABLE_WASTE) ||
        patient->load[COUNTER_L1] < patient_busiest(patient, PIPES | MEMORY))
      return 1;
    patient_say(patient, "Bank conflicts take %.0f%% of the cycles of its shared memory.",
                100 * replay->conflict_share);
    patient_scale(patient, BIT(L1),
                  1 - replay->bank_conflicts /
                          (replay->shared_wavefronts + replay->global_sectors / 4));
    return patient_relieved(patient);
  }
  double cycles = patient->load[COUNTER_L1] / (4 * patient->load[COUNTER_ISSUE]);
  if (!patient_limited_by(patient, BIT(L1)) || !(cycles >= CONFLICT_CYCLES) ||
      config_shared_bytes(patient->kernel->config) <= 0 ||
      patient_waits(patient, "mio_throttle") + patient_waits(patient, "short_scoreboard") <
          LEADING_WAITS)
    return 1;
  patient_say(
      patient,
      "It waits for shared memory, which works %.0f cycles for each instruction: a sign of bank "
      "conflicts, which --deep counts.",
      cycles);
  return patient_bounded(patient, PIPES | BIT(L2) | BIT(DRAM));
}

double rule_uncoalesced(struct patient *patient) {
  const struct replay_result *replay = patient->replay;
  double used = replay ? replay->global_bytes / (32 * replay->global_sectors) : NAN;
  if (!(used > 0 && used <= 1 - NOTABLE_WASTE) || patient_is(patient, BUDGET_COMPUTE)) return 1;
  patient_say(patient, "Its threads use %.0f%% of the bytes that their loads and stores move.",
              100 * used);
  // Where caches serve the rest of each sector, DRAM moves no more than it must.
  double dram_used = fmin(replay->global_bytes / (replay->counters[COUNTER_READ_BYTES] +
                                                  replay->counters[COUNTER_WRITE_BYTES]),
                          1);
  patient_scale(patient, BIT(L1) | BIT(L2), used);
  patient_scale(patient, BIT(DRAM), dram_used);
  return patient_limited_by(patient, BIT(DRAM)) ? patient_relieved(patient)
                                                : patient_bounded(patient, PIPES | MEMORY);
}

double rule_barrier_waits(struct patient *patient) {
  // Warps that feed tensor cores wait at barriers by design.
  if (!patient_is(patient, BUDGET_LATENCY) || patient_waits(patient, "barrier") < LEADING_WAITS ||
      patient->load[COUNTER_TENSOR] > NEAR_TIE)
    return 1;
  patient_say(patient,
              "In %.0f%% of its stalls, warps wait at a barrier for the rest of their block.",
              100 * patient_waits(patient, "barrier"));
  return patient_bounded(patient, BIT(DRAM) | BIT(L2));
}

double rule_latency(struct patient *patient) {
  if (!patient_is(patient, BUDGET_LATENCY)) return 1;
  patient_say(patient, "It uses no resource beyond %.0f%% of its peak",
              ceil(100 * patient_busiest(patient, PIPES | MEMORY)));
  const struct stall_share *stall = patient->kernel->stalls->leading;
  patient_say(patient, "%s%s.", stall ? ", and its warps are most often " : "",
              stall ? stall->words : "");
  return patient_bounded(patient, PIPES | MEMORY);
}
