// docs/internals.md gives the reason for each rule.
#include "analyzer/phases/roles.h"

// Steps under one mark are different phases only if their similarity is below this.
#define SAME_MARKED_PHASE 0.60
// Shares of a loop's steps: for one kind to be its usual one, and for others to be isolated.
#define USUAL_KIND 0.70
#define MOSTLY_ISOLATED 0.80
// Shares of all kernel time.
#define SMALLEST_PHASE 0.01
#define SMALLEST_LEFTOVER_PHASE 0.05
#define LARGEST_SET_UP 0.10
// The shares of kernel time that phases need: of all, and of what follows the start-up.
#define ENOUGH_OF_ALL 0.20
#define ENOUGH_AFTER_START_UP 0.50
// A leftover that follows this share of a phase's steps is a part of each.
#define EVERY_STEP 0.90
enum { TUNED_KINDS = 8, LAUNCHES_OF_A_TRIAL = 32 };
enum { FEWEST_LOOP_STEPS = 3, FEWEST_LAUNCHES_OF_A_PASS = 4 };

static void add_up(const struct segmentation *segmentation, struct roles *roles) {
  const struct piece *pieces = segmentation->pieces.items;
  for (size_t i = 0; i < roles->count; i++)
    roles->groups[i] = (struct step_group){.kind = roles->groups[i].kind};
  for (size_t i = 0; i < segmentation->kinds.count; i++)
    roles->groups[roles->group_of_kind[i]].kinds++;
  for (size_t i = 0; i < segmentation->pieces.count; i++) {
    int at = roles_group_of(roles, &pieces[i]);
    if (at == UNKNOWN) continue;
    struct step_group *group = &roles->groups[at];
    if (!group->steps) group->first_piece = i;
    group->last_piece = i;
    group->steps += pieces[i].steps;
    group->launches += pieces[i].launches;
    group->kernel_ns += pieces[i].kernel_ns;
    group->isolated +=
        i + 1 == segmentation->pieces.count || roles_group_of(roles, &pieces[i + 1]) != at;
  }
}

static bool same_source(const struct kind *a, const struct kind *b) {
  return a->origin != FROM_NEITHER && a->origin == b->origin && a->source == b->source;
}

// A library picks its kernels by shape, so the steps of one loop may be of many kinds, and those
// are one phase. But rare steps that stand alone among the usual ones, as prefills do among decode
// steps, are another. `singles` has a group for each kind.
static bool stands_apart(const struct roles *singles, const struct step_group *single) {
  int64_t steps = 0, most = 0;
  for (const struct step_group *other = singles->groups; other < singles->groups + singles->count;
       other++)
    if (same_source(other->kind, single->kind))
      steps += other->steps, most = MAX(most, other->steps);
  return single->steps < most && (double)most >= USUAL_KIND * (double)steps &&
         (double)single->isolated >= MOSTLY_ISOLATED * (double)single->steps;
}

// Kinds are taken by falling number of steps, so that each group starts with its usual kind.
static void form_groups(const struct segmentation *segmentation, struct roles *roles) {
  struct roles singles = {.count = segmentation->kinds.count};
  for (size_t i = 0; i < singles.count; i++) {
    singles.groups[i].kind = &segmentation->kinds.items[i];
    singles.group_of_kind[i] = (int)i;
    roles->group_of_kind[i] = UNKNOWN;
  }
  add_up(segmentation, &singles);
  bool group_is_apart[MAX_KINDS];
  for (size_t left = singles.count; left; left--) {
    const struct step_group *next = nullptr;
    for (size_t i = 0; i < singles.count; i++)
      if (roles->group_of_kind[i] == UNKNOWN && (!next || singles.groups[i].steps > next->steps))
        next = &singles.groups[i];
    if (!next) break;
    bool marked = next->kind->origin == FROM_MARK, apart = !marked && stands_apart(&singles, next);
    size_t at = 0;
    while (at < roles->count &&
           !(same_source(roles->groups[at].kind, next->kind) && group_is_apart[at] == apart &&
             (!marked || mix_launch_similarity(&roles->groups[at].kind->mix, &next->kind->mix) >=
                             SAME_MARKED_PHASE)))
      at++;
    if (at == roles->count) roles->groups[roles->count++].kind = next->kind;
    group_is_apart[at] = apart;
    roles->group_of_kind[next - singles.groups] = (int)at;
  }
  add_up(segmentation, roles);
}

const struct step_group *roles_main_phase(const struct roles *roles) {
  const struct step_group *main = nullptr;
  for (const struct step_group *group = roles->groups; group < roles->groups + roles->count;
       group++)
    if (group->role == ROLE_PHASE && (!main || group->kernel_ns > main->kernel_ns)) main = group;
  return main;
}

size_t roles_phase_count(const struct roles *roles) {
  size_t count = 0;
  for (size_t i = 0; i < roles->count; i++) count += roles->groups[i].role == ROLE_PHASE;
  return count;
}

void roles_clear(struct roles *roles) {
  for (size_t i = 0; i < roles->count; i++) roles->groups[i].role = ROLE_ONE_OFF;
}

// Whether a group's steps come in runs, as those of a loop do, or the program marks them.
static bool repeats(const struct step_group *group) {
  return group->kind->origin == FROM_MARK ||
         (group->kind->origin == FROM_LOOP && group->steps >= FEWEST_LOOP_STEPS &&
          group->isolated < group->steps);
}

static enum role role_beside(const struct segmentation *segmentation, const struct roles *roles,
                             const struct step_group *main, const struct step_group *group,
                             double all_ns) {
  if (group == main) return ROLE_PHASE;
  if (group->last_piece < main->first_piece) {
    // Initialising weights and autotuning are loops too. A program of single kernels, each in a
    // loop of its own, has no set-up of that sort.
    bool set_up = !repeats(group) || group->kernel_ns < SMALLEST_PHASE * all_ns ||
                  (group->kind->origin != FROM_MARK && main->kind->mix.count > 1 &&
                   group->kernel_ns < LARGEST_SET_UP * all_ns);
    return set_up ? ROLE_ONE_OFF : ROLE_PHASE;
  }
  // A small marked part that goes with every step, such as loading its batch, is no phase.
  if (group->kind->origin == FROM_MARK)
    return group->isolated == group->steps && group->kernel_ns < SMALLEST_LEFTOVER_PHASE * all_ns &&
                   (double)group->steps >= EVERY_STEP * (double)main->steps &&
                   group->steps >= FEWEST_LOOP_STEPS
               ? ROLE_ATTACHED
               : ROLE_PHASE;
  if (group->steps < 2) return ROLE_ONE_OFF;
  int before = group->last_piece
                   ? roles_group_of(roles, &segmentation->pieces.items[group->last_piece - 1])
                   : UNKNOWN;
  if (!repeats(group) && before != UNKNOWN && roles->groups[before].kind->origin != FROM_NEITHER &&
      (double)group->steps >= EVERY_STEP * (double)roles->groups[before].steps)
    return ROLE_ATTACHED;
  bool is_a_pass = group->launches >= FEWEST_LAUNCHES_OF_A_PASS * group->steps &&
                   2 * group->launches * main->steps >= main->launches * group->steps;
  if (is_a_pass ||
      group->kernel_ns >= (repeats(group) ? SMALLEST_PHASE : SMALLEST_LEFTOVER_PHASE) * all_ns)
    return ROLE_PHASE;
  return group->first_piece < main->last_piece ? ROLE_ATTACHED : ROLE_ONE_OFF;
}

// An autotuner runs a few launches at a time, of ever new functions, and mostly waits for the
// compiler.
static bool is_autotuning(const struct segmentation *segmentation, const struct roles *roles,
                          const struct step_group *group) {
  const struct piece *pieces = segmentation->pieces.items;
  bool precedes = false;
  for (const struct step_group *other = roles->groups; other < roles->groups + roles->count;
       other++)
    precedes |= other->steps && repeats(other) && other->first_piece > group->last_piece;
  return precedes && group->kind->origin == FROM_LOOP && group->kinds >= TUNED_KINDS &&
         group->launches <= LAUNCHES_OF_A_TRIAL * group->steps &&
         2 * group->kernel_ns <
             (double)(pieces[group->last_piece].work_end_ns - pieces[group->first_piece].start_ns);
}

// Streams that each run a loop of their own interleave in patterns that come and go. Those are not
// phases.
static bool is_interleaving(const struct segmentation *segmentation, const struct roles *roles,
                            double all_ns) {
  const struct step_group *main = roles_main_phase(roles);
  return main && 2 * segmentation->concurrent_launches > segmentation->launches &&
         main->launches <= LAUNCHES_OF_A_TRIAL * main->steps &&
         main->kernel_ns < USUAL_KIND * all_ns;
}

static void drop_smallest_phases(struct roles *roles) {
  for (size_t count = roles_phase_count(roles); count > MAX_PHASES; count--) {
    struct step_group *smallest = nullptr;
    for (struct step_group *group = roles->groups; group < roles->groups + roles->count; group++)
      if (group->role == ROLE_PHASE && (!smallest || group->kernel_ns < smallest->kernel_ns))
        smallest = group;
    if (smallest) smallest->role = ROLE_ONE_OFF;
  }
}

// A report is about the phases, so there are none if they would leave out most of the work.
static bool phases_hold_enough(const struct segmentation *segmentation, const struct roles *roles,
                               double all_ns) {
  double in_steps_ns = 0, after_start_up_ns = 0;
  for (size_t i = 0; i < segmentation->pieces.count; i++) {
    const struct piece *piece = &segmentation->pieces.items[i];
    int at = roles_group_of(roles, piece);
    if (at != UNKNOWN && roles->groups[at].role != ROLE_ONE_OFF) in_steps_ns += piece->kernel_ns;
    if (in_steps_ns > 0 && piece->kind != PARTIAL_STEP) after_start_up_ns += piece->kernel_ns;
  }
  return in_steps_ns > 0 && in_steps_ns >= ENOUGH_OF_ALL * all_ns &&
         in_steps_ns >= ENOUGH_AFTER_START_UP * after_start_up_ns;
}

void roles_choose(const struct segmentation *segmentation, struct roles *roles) {
  roles->count = 0;
  form_groups(segmentation, roles);
  double all_ns = 0;
  for (size_t i = 0; i < segmentation->pieces.count; i++)
    all_ns += segmentation->pieces.items[i].kernel_ns;
  struct step_group *groups = roles->groups, *end = groups + roles->count;
  for (struct step_group *group = groups; group < end; group++)
    if (group->steps && repeats(group) && !is_autotuning(segmentation, roles, group))
      group->role = ROLE_PHASE;
  const struct step_group *main = roles_main_phase(roles);
  for (struct step_group *group = groups; main && group < end; group++)
    if (group->steps && !is_autotuning(segmentation, roles, group))
      group->role = role_beside(segmentation, roles, main, group, all_ns);
  drop_smallest_phases(roles);
  if (!phases_hold_enough(segmentation, roles, all_ns) ||
      is_interleaving(segmentation, roles, all_ns))
    roles_clear(roles);
}
