// The runs may differ in length, so what recurs in one may happen just once in the other.
#include "analyzer/compare/match_phases.h"

#include <stdlib.h>

// Similarities by launches: for two phases to match, and for a phase to match something less.
#define SAME_PHASE 0.40
#define SAME_WORK 0.70
// Two phases that are left over match if each has this share of its run's kernel time.
#define LARGE_PHASE 0.25

struct matching {
  struct stepped_run *runs;
  struct mix mixes[SIDE_COUNT][MAX_KINDS]; // of each group, with the functions renumbered
};

static const char *mark_of(const struct stepped_run *run, size_t group) {
  const struct kind *kind = run->roles.groups[group].kind;
  return kind->origin == FROM_MARK ? run->segmentation.mark_names.items[kind->source] : nullptr;
}

// Returns 0 for groups that do not match. A mark counts for most, and then that both are phases.
static double score_of(const struct matching *matching, size_t base, size_t new) {
  const struct stepped_run *runs = matching->runs;
  const struct step_group *a = &runs[BASE].roles.groups[base], *b = &runs[NEW].roles.groups[new];
  if (!a->steps || !b->steps || (a->role == ROLE_ONE_OFF && b->role == ROLE_ONE_OFF)) return 0;
  const struct mix *of_a = &matching->mixes[BASE][base], *of_b = &matching->mixes[NEW][new];
  const char *mark_a = mark_of(&runs[BASE], base), *mark_b = mark_of(&runs[NEW], new);
  bool phases = a->role == ROLE_PHASE && b->role == ROLE_PHASE,
       same_mark = mark_a && mark_b && !strcmp(mark_a, mark_b);
  if (!same_mark && mix_launch_similarity(of_a, of_b) < (phases ? SAME_PHASE : SAME_WORK)) return 0;
  // Of equally similar groups, those with the same share of the steps are likelier to belong
  // together.
  double balance = fmin(a->kernel_ns, b->kernel_ns) / fmax(fmax(a->kernel_ns, b->kernel_ns), 1);
  return 4 * same_mark + 0.2 * phases + mix_similarity(of_a, of_b) + 0.1 * balance + 1e-9;
}

static void pair_up(struct stepped_run runs[SIDE_COUNT], size_t base, size_t new) {
  runs[BASE].partners[base] = (int)new;
  runs[NEW].partners[new] = (int)base;
}

static bool match_best(struct matching *matching) {
  struct stepped_run *runs = matching->runs;
  double best = 0;
  size_t chosen[SIDE_COUNT] = {};
  for (size_t base = 0; base < runs[BASE].roles.count; base++)
    for (size_t new = 0; runs[BASE].partners[base] == UNKNOWN && new < runs[NEW].roles.count;
         new++) {
      double score = runs[NEW].partners[new] == UNKNOWN ? score_of(matching, base, new) : 0;
      if (score > best) best = score, chosen[BASE] = base, chosen[NEW] = new;
    }
  if (best > 0) pair_up(runs, chosen[BASE], chosen[NEW]);
  return best > 0;
}

static int largest_unmatched(const struct stepped_run *run) {
  const struct step_group *groups = run->roles.groups;
  int largest = UNKNOWN;
  double all_ns = 0;
  for (size_t i = 0; i < run->roles.count; i++) {
    if (groups[i].role != ROLE_PHASE) continue;
    all_ns += groups[i].kernel_ns;
    if (run->partners[i] == UNKNOWN &&
        (largest == UNKNOWN || groups[i].kernel_ns > groups[largest].kernel_ns))
      largest = (int)i;
  }
  return largest != UNKNOWN && groups[largest].kernel_ns >= LARGE_PHASE * all_ns ? largest
                                                                                 : UNKNOWN;
}

// Returns whether the runs have a phase in common.
static bool share_roles(struct stepped_run runs[SIDE_COUNT]) {
  bool any = false;
  for (size_t i = 0; i < runs[BASE].roles.count; i++) {
    if (runs[BASE].partners[i] == UNKNOWN) continue;
    struct step_group *a = &runs[BASE].roles.groups[i],
                      *b = &runs[NEW].roles.groups[runs[BASE].partners[i]];
    const struct roles *promoted = &runs[a->role < b->role ? BASE : NEW].roles;
    // The greater of two roles is a role.
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
    if (roles_phase_count(promoted) < MAX_PHASES) a->role = b->role = MAX(a->role, b->role);
    any |= a->role == ROLE_PHASE && b->role == ROLE_PHASE;
  }
  return any;
}

bool match_phases(struct stepped_run runs[SIDE_COUNT], struct comparison *comparison) {
  struct matching matching = {runs};
  bool done = true, has_phases[SIDE_COUNT];
  for (enum side side = 0; side < SIDE_COUNT; side++) {
    has_phases[side] = roles_phase_count(&runs[side].roles);
    for (size_t i = 0; i < runs[side].roles.count; i++) {
      runs[side].partners[i] = UNKNOWN;
      done = done && mix_copy(&matching.mixes[side][i], &runs[side].roles.groups[i].kind->mix,
                              runs[side].numbers);
    }
  }
  bool both = done && has_phases[BASE] && has_phases[NEW];
  while (both && match_best(&matching)) continue;
  for (int base, new; both && (base = largest_unmatched(&runs[BASE])) != UNKNOWN &&
                      (new = largest_unmatched(&runs[NEW])) != UNKNOWN;) {
    pair_up(runs, (size_t)base, (size_t)new);
    add_warning(comparison,
                "The runs' steps have few kernels in common, so their phases were matched by size. "
                "Mark each step with an NVTX range to be sure that they mean the same.");
  }
  if (!both || !share_roles(runs)) {
    if ((has_phases[BASE] || has_phases[NEW]) && runs[BASE].segmentation.pieces.count &&
        runs[NEW].segmentation.pieces.count)
      add_warning(comparison, "The runs repeat no step in common, so totals are compared. That is "
                              "fair only if both did the same work.");
    for (enum side side = 0; side < SIDE_COUNT; side++) roles_clear(&runs[side].roles);
  }
  for (enum side side = 0; side < SIDE_COUNT; side++)
    for (size_t i = 0; i < runs[side].roles.count; i++) free(matching.mixes[side][i].items);
  return done;
}

int64_t match_common_steps(const struct stepped_run runs[SIDE_COUNT], enum side side) {
  const struct step_group *main = roles_main_phase(&runs[side].roles);
  int partner = main ? runs[side].partners[main - runs[side].roles.groups] : UNKNOWN;
  return partner == UNKNOWN ? INT64_MAX : runs[!side].roles.groups[partner].steps;
}
