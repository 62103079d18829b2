// Joins the kinds of a run into groups, and decides which groups are its phases.
#ifndef ANALYZER_PHASES_ROLES_H
#define ANALYZER_PHASES_ROLES_H

#include "analyzer/model/phases.h"
#include "analyzer/phases/segmentation.h"

// In rising order of standing.
enum role {
  ROLE_ONE_OFF,  // in no step: start-up, one-off work or the end
  ROLE_ATTACHED, // a part of the step before it, such as what runs every tenth step
  ROLE_PHASE
};

struct step_group {
  enum role role;
  const struct kind *kind; // the one with most steps
  int64_t steps, launches;
  int64_t isolated; // how many of its steps are not followed by another of the group
  size_t kinds;
  double kernel_ns;
  size_t first_piece, last_piece;
};

struct roles {
  struct step_group groups[MAX_KINDS];
  size_t count;
  int group_of_kind[MAX_KINDS];
};

void roles_choose(const struct segmentation *segmentation, struct roles *roles);

// Returns UNKNOWN for a piece that has no kind.
static inline int roles_group_of(const struct roles *roles, const struct piece *piece) {
  return piece->kind < 0 ? UNKNOWN : roles->group_of_kind[piece->kind];
}

// Returns the phase with most kernel time, or nullptr if the run has no phases.
const struct step_group *roles_main_phase(const struct roles *roles);
size_t roles_phase_count(const struct roles *roles);
// Makes everything one-off work.
void roles_clear(struct roles *roles);

#endif
