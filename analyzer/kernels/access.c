// "Wasteful access" in docs/internals.md gives the reason for each rule.
#include "analyzer/kernels/access.h"

#include "analyzer/kernels/stalls.h"
#include "analyzer/kernels/thresholds.h"

// A wavefront moves up to 128 bytes, so a warp's widest access, of 16 bytes a thread, needs four.
enum { LINE_SECTORS = 4, WAVEFRONT_BYTES = 128, WIDEST_WAVEFRONTS = 4 };
// Waste is named only if some level of memory is at this share of its peak.
#define BUSY_MEMORY 0.30
// Scattered access makes at least this many L2 requests for each instruction, with at most this
// many of a line's four sectors in each.
#define SCATTERED_REQUESTS 2.5
#define SCATTERED_SECTORS 2.0
// From this share of their peak on, tensor cores count as being in use.
#define SOME_TENSOR_WORK 0.005
// Warps that wait for one memory in this share of their stalls may be held up by it.
#define NOTABLE_STALL_SHARE 0.20
// If L1 is the limit, this many of its cycles for each instruction of any kind show waste.
#define WASTEFUL_L1_CYCLES 2.0
// Texture loads can be as dear, but they do not queue for the path to global memory.
#define QUEUEING_STALL_SHARE 0.10

static bool has_shared_memory(const struct kernel *kernel) {
  return config_shared_bytes(kernel->config) > 0;
}

static enum waste waste_in_replay(const struct replay_result *replay,
                                  const struct cluster *cluster) {
  const struct resource *busiest = cluster->verdict.resource;
  if (replay->conflict_share >= NOTABLE_WASTE && busiest && busiest->counter == COUNTER_L1)
    return WASTE_BANK_CONFLICTS;
  double used = replay->used_share;
  if (used > 0 && used <= 1 - NOTABLE_WASTE && cluster->verdict.budget != BUDGET_COMPUTE)
    return WASTE_UNCOALESCED;
  return isnan(replay->shared_wavefronts) ? WASTE_UNKNOWN : WASTE_NONE;
}

// L1 counts the wavefronts of global and shared memory together, so each needs evidence of its own.
// Bulk copies into shared memory make wavefronts too, but move a whole line from L2 with each.
static enum waste blame_wavefronts(const struct kernel *kernel, const struct access *access,
                                   bool is_scattered) {
  if (!has_shared_memory(kernel) || is_scattered) return WASTE_UNCOALESCED;
  double shared = stalls_on_shared_memory(kernel->stalls),
         queueing = stalls_share(kernel->stalls, "lg_throttle");
  if (shared >= NOTABLE_STALL_SHARE && shared > queueing &&
      !(access->l2_sectors >= LINE_SECTORS * access->wavefronts / 2))
    return WASTE_BANK_CONFLICTS;
  return queueing >= NOTABLE_STALL_SHARE && queueing > shared ? WASTE_UNCOALESCED : WASTE_UNKNOWN;
}

static enum waste waste_in_samples(const struct kernel *kernel, const struct cluster *cluster,
                                   const struct access *access) {
  bool is_scattered = access->l2_sectors / access->sectors_per_request >= SCATTERED_REQUESTS &&
                      access->sectors_per_request <= SCATTERED_SECTORS;
  // Extra passes through L1 cost nothing while it has time to spare, or DRAM is the limit.
  if (access->wavefronts * (1 - NOTABLE_WASTE) >= WIDEST_WAVEFRONTS &&
      cluster->rates.own[COUNTER_L1] >= BUSY_MEMORY && !is_limited_by(cluster, 1U << COUNTER_DRAM))
    return blame_wavefronts(kernel, access, is_scattered);
  // Textures make no wavefronts here, and asynchronous copies into shared memory no write-backs.
  double delivered_share = has_shared_memory(kernel) ? NAN : access->delivered_share;
  if (access->wavefronts >= 2 && (is_scattered || delivered_share <= 1 - 2 * NOTABLE_WASTE))
    return WASTE_UNCOALESCED;
  return delivered_share <= 1 - NOTABLE_WASTE ? WASTE_UNKNOWN : WASTE_NONE;
}

// Without the access counters, little can be proved, and efficiency never.
static enum waste waste_in_stalls(const struct kernel *kernel, const struct cluster *cluster,
                                  const struct access *access) {
  bool wastes_l1 =
      is_limited_by(cluster, 1U << COUNTER_L1) && access->l1_cycles >= WASTEFUL_L1_CYCLES;
  if (wastes_l1 && has_shared_memory(kernel) &&
      stalls_on_shared_memory(kernel->stalls) >= DOMINANT_STALL_SHARE)
    return WASTE_BANK_CONFLICTS;
  bool is_proved =
      (wastes_l1 && stalls_share(kernel->stalls, "lg_throttle") >= QUEUEING_STALL_SHARE) ||
      (cluster->verdict.budget == BUDGET_BANDWIDTH && !has_shared_memory(kernel) &&
       access->l1_cycles * (1 - NOTABLE_WASTE) >= WIDEST_WAVEFRONTS);
  return is_proved && stalls_on_memory(kernel->stalls) >= DOMINANT_STALL_SHARE ? WASTE_UNCOALESCED
                                                                               : WASTE_UNKNOWN;
}

// Returns the hottest line whose warps mostly wait for the memory in question.
static const struct hot_line *line_of(const struct function *function, enum waste waste) {
  bool is_shared = waste == WASTE_BANK_CONFLICTS;
  for (size_t i = 0; waste > WASTE_NONE && i < function->lines.count; i++) {
    const char *reason = function->lines.items[i].leading.reason;
    if (is_shared ? stalls_is_on_shared_memory(reason) : stalls_is_on_memory(reason))
      return &function->lines.items[i];
  }
  return nullptr;
}

static struct access access_of(const struct kernel *kernel, const struct cluster *cluster) {
  struct access access = {WASTE_UNKNOWN, BASIS_ESTIMATED, NAN, NAN, NAN, NAN, NAN};
  if (!cluster->measured) return access;
  const double *own = cluster->rates.own;
  double instructions =
      own[COUNTER_MEMORY_INSTRUCTIONS] > 0 ? own[COUNTER_MEMORY_INSTRUCTIONS] : NAN;
  access.wavefronts = own[COUNTER_WAVEFRONTS] / instructions;
  access.l2_sectors = own[COUNTER_L2_SECTORS] / instructions;
  access.sectors_per_request = own[COUNTER_L2_SECTORS] / own[COUNTER_L2_REQUESTS];
  // The DRAM traffic of a kernel that is far from that roof may be its neighbours'.
  if (is_limited_by(cluster, 1U << COUNTER_DRAM) &&
      own[COUNTER_READ_BYTES] > own[COUNTER_WRITE_BYTES])
    access.delivered_share = WAVEFRONT_BYTES * own[COUNTER_WRITEBACKS] / own[COUNTER_READ_BYTES];
  // An SM issues up to 4 instructions in a cycle.
  access.l1_cycles = own[COUNTER_L1] / (4 * own[COUNTER_ISSUE]);
  if (cluster->verdict.basis == BASIS_EXACT) {
    access.basis = BASIS_EXACT;
    access.waste = waste_in_replay(kernel->replay, cluster);
  }
  // Tensor cores read their operands from shared memory without a memory instruction for each.
  bool feeds_tensor_cores = has_shared_memory(kernel) && own[COUNTER_TENSOR] >= SOME_TENSOR_WORK;
  if (access.waste == WASTE_UNKNOWN && !feeds_tensor_cores) {
    access.basis = isnan(access.wavefronts) ? BASIS_ESTIMATED : BASIS_SAMPLED;
    access.waste = access.basis == BASIS_SAMPLED ? waste_in_samples(kernel, cluster, &access)
                                                 : waste_in_stalls(kernel, cluster, &access);
    if (is_wasteful(&access) &&
        (cluster->verdict.budget == BUDGET_COMPUTE ||
         !(fmax(own[COUNTER_L1], fmax(own[COUNTER_L2], own[COUNTER_DRAM])) >= BUSY_MEMORY)))
      access.waste = WASTE_UNKNOWN;
  }
  access.line = line_of(kernel->function, access.waste);
  return access;
}

void access_describe(struct kernel *kernel) {
  for (size_t i = 0; i < kernel->cluster_count; i++)
    kernel->clusters[i].access = access_of(kernel, &kernel->clusters[i]);
  const struct cluster *leading = leading_cluster(kernel);
  kernel->access = leading ? leading->access : access_of(kernel, &(struct cluster){});
}
