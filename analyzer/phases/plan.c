// First each piece is given its place. Then the idle time between pieces is shared out.
#include "analyzer/phases/plan.h"

#include "analyzer/model/statistics.h"
#include "analyzer/phases/phase_names.h"

#include <stdlib.h>

// A phase's first steps are warm-up if the GPU idles in them for this share of a step more than it
// usually does, or if their kernels take this many times as long as those of any later step.
#define SLOW_HOST 0.5
#define SLOW_KERNELS 3.0
#define NOTABLE_BIAS 0.01 // of a phase's mean step
// A slow step is looked for among this many. Warm-up then lasts while steps are slow, up to a
// limit.
enum { FIRST_STEPS = 3, LONGEST_WARM_UP = 10 };

// A piece, with any attached leftovers.
struct item {
  struct piece piece;
  int group; // UNKNOWN for what is in no step
  bool gated, is_warm_up;
};

struct layout_work {
  const struct segmentation *segmentation;
  const struct roles *roles;
  ARRAY(struct item) items;
  double *values; // working space, with room for every item
  double usual_gap_ns[MAX_KINDS];
  int64_t warm_up_steps[MAX_KINDS];
};

static bool list_items(struct layout_work *work) {
  const struct segmentation *segmentation = work->segmentation;
  for (size_t i = 0; i < segmentation->pieces.count; i++) {
    const struct piece *piece = &segmentation->pieces.items[i];
    int group = roles_group_of(work->roles, piece);
    enum role role = group == UNKNOWN ? ROLE_ONE_OFF : work->roles->groups[group].role;
    struct item *last = work->items.count ? &work->items.items[work->items.count - 1] : nullptr;
    if (role == ROLE_ATTACHED && last && last->group != UNKNOWN) {
      last->piece.work_end_ns = MAX(last->piece.work_end_ns, piece->work_end_ns);
      last->piece.kernel_ns += piece->kernel_ns;
    } else if (!ARRAY_PUSH(&work->items, (struct item){*piece, role == ROLE_PHASE ? group : UNKNOWN,
                                                       piece->kind != PARTIAL_STEP})) {
      return false;
    }
  }
  return true;
}

static int64_t next_start_ns(const struct layout_work *work, size_t i) {
  const struct item *items = work->items.items;
  return i + 1 < work->items.count ? items[i + 1].piece.start_ns : items[i].piece.work_end_ns;
}

// Up to the next step of its phase, or else to the end of its own work.
static double length_ns(const struct layout_work *work, size_t i) {
  const struct item *item = &work->items.items[i];
  bool adjoins = i + 1 < work->items.count && item[1].group == item->group;
  return (double)((adjoins ? item[1].piece.start_ns : item->piece.work_end_ns) -
                  item->piece.start_ns) /
         (double)item->piece.steps;
}

static double kernel_ns(const struct layout_work *work, size_t i) {
  return work->items.items[i].piece.kernel_ns / (double)work->items.items[i].piece.steps;
}

static double idle_in_ns(const struct layout_work *work, size_t i) {
  return length_ns(work, i) - kernel_ns(work, i);
}

static double launches(const struct layout_work *work, size_t i) {
  return (double)work->items.items[i].piece.launches / (double)work->items.items[i].piece.steps;
}

// The idle time after an item. It is NaN if no step follows, as that is then not the step's own.
static double gap_ns(const struct layout_work *work, size_t i) {
  const struct item *item = &work->items.items[i];
  return i + 1 < work->items.count && item[1].group != UNKNOWN
             ? (double)MAX(item[1].piece.start_ns - item->piece.work_end_ns, 0)
             : NAN;
}

// Returns a quantile of a measure over a group's items, leaving out the one at `except`.
static double quantile_over(struct layout_work *work, int group, size_t except,
                            double (*measure)(const struct layout_work *, size_t), double share) {
  size_t count = 0;
  for (size_t i = 0; i < work->items.count; i++)
    if (work->items.items[i].group == group && i != except &&
        !isnan(work->values[count] = measure(work, i)))
      count++;
  return quantile(work->values, count, share);
}

static double paused_ns(const struct segmentation *segmentation, int64_t from_ns, int64_t to_ns) {
  int64_t sum_ns = 0;
  for (size_t i = 0;
       i < segmentation->pauses.count && segmentation->pauses.items[i].start_ns < to_ns; i++) {
    const struct span *pause = &segmentation->pauses.items[i];
    sum_ns += overlap_ns(pause->start_ns, pause->end_ns, from_ns, to_ns);
    from_ns = MAX(from_ns, pause->end_ns);
  }
  return (double)sum_ns;
}

// Slow first steps load and compile, which the gate ignores. One that is slow because its kernels
// are is one-off GPU work, which the gate compares.
static void set_warm_up_apart(struct layout_work *work, int group) {
  size_t first[LONGEST_WARM_UP], count = 0, steps = 0, warm_up = 0;
  for (size_t i = 0; i < work->items.count; i++) {
    if (work->items.items[i].group != group) continue;
    if (count < LONGEST_WARM_UP) first[count++] = i;
    steps += (size_t)work->items.items[i].piece.steps;
  }
  if (steps < FIRST_STEPS) return;
  double most_idle_ns = quantile_over(work, group, first[0], idle_in_ns, 0.75) +
                        SLOW_HOST * quantile_over(work, group, first[0], length_ns, 0.75),
         most_kernel_ns = steps > FIRST_STEPS
                              ? SLOW_KERNELS * quantile_over(work, group, first[0], kernel_ns, 1)
                              : INFINITY;
  for (size_t i = 0; i < MIN(count, steps / 3) && (i < FIRST_STEPS || i == warm_up); i++) {
    const struct piece *piece = &work->items.items[first[i]].piece;
    if (piece->steps > 1) break;
    int64_t end_ns = piece->start_ns + (int64_t)length_ns(work, first[i]);
    if (idle_in_ns(work, first[i]) - paused_ns(work->segmentation, piece->start_ns, end_ns) >
            most_idle_ns ||
        piece->kernel_ns > most_kernel_ns)
      warm_up = i + 1;
  }
  work->warm_up_steps[group] = (int64_t)warm_up;
  for (size_t i = 0; i < warm_up; i++) {
    struct item *item = &work->items.items[first[i]];
    *item = (struct item){item->piece, UNKNOWN, item->piece.kernel_ns > most_kernel_ns, true};
  }
}

// Start-up lasts until the first step that is not warm-up, so it may take steps of several phases.
static void trim_start_up(struct layout_work *work) {
  bool tried[MAX_KINDS] = {false};
  for (size_t i = 0; i < work->items.count; i++) {
    int group = work->items.items[i].group;
    if (group == UNKNOWN) continue;
    if (tried[group]) return;
    tried[group] = true;
    set_warm_up_apart(work, group);
    if (work->items.items[i].group != UNKNOWN) return;
  }
}

// A trace may end before the last step's usual gap has. If that would change the mean, the step is
// left out.
static void set_unfinished_step_apart(struct layout_work *work) {
  struct item *last = &work->items.items[work->items.count - 1];
  const struct step_group *group =
      last->group == UNKNOWN ? nullptr : &work->roles->groups[last->group];
  if (!group || group->kind->origin == FROM_MARK || group->steps <= FIRST_STEPS ||
      last->piece.steps > 1)
    return;
  double gap = work->usual_gap_ns[last->group],
         missing_ns = gap - (double)MAX(work->segmentation->end_ns - last->piece.work_end_ns, 0);
  if (missing_ns >
      NOTABLE_BIAS * (double)group->steps * (length_ns(work, work->items.count - 1) + gap))
    *last = (struct item){last->piece, UNKNOWN};
}

// A marked step at either end of the trace may have lost kernels. That shows if all others are
// alike.
static void set_cut_off_step_apart(struct layout_work *work, size_t i) {
  struct item *item = &work->items.items[i];
  if (item->group == UNKNOWN || work->roles->groups[item->group].steps < FIRST_STEPS) return;
  double fewest = quantile_over(work, item->group, i, launches, 0);
  if (launches(work, i) < 0.9 * fewest &&
      quantile_over(work, item->group, i, launches, 1) <= 1.1 * fewest)
    *item = (struct item){item->piece, UNKNOWN};
}

// Idle time belongs to the step before it. But a wait before another phase or its warm-up belongs
// to that, and a wait after the last step to the end; the step then keeps only its usual gap.
static int64_t end_of(const struct layout_work *work, size_t i, bool steps_follow) {
  const struct item *item = &work->items.items[i],
                    *next = i + 1 < work->items.count ? item + 1 : nullptr;
  bool next_is_marked =
      next && next->group != UNKNOWN && work->roles->groups[next->group].kind->origin == FROM_MARK;
  if (item->group == UNKNOWN) return next_start_ns(work, i);
  if (next && (next_is_marked || next->group == item->group ||
               (steps_follow && next->group == UNKNOWN && next->gated && !next->is_warm_up)))
    return next->piece.start_ns;
  int64_t end_ns = item->piece.work_end_ns + (int64_t)fmax(work->usual_gap_ns[item->group], 0);
  return next ? MIN(end_ns, next->piece.start_ns) : end_ns;
}

static bool add_segment(struct phase_plan *plan, struct segment segment) {
  struct segment *last =
      plan->segments.count ? &plan->segments.items[plan->segments.count - 1] : nullptr;
  segment.start_ns = last ? last->end_ns : 0;
  segment.end_ns = MAX(segment.end_ns, segment.start_ns);
  if (!last || segment.steps || last->place != segment.place || last->gated != segment.gated ||
      last->late != segment.late)
    return ARRAY_PUSH(&plan->segments, segment);
  last->end_ns = segment.end_ns;
  return true;
}

// Until the phases are numbered, the place of a step is PLACE_COUNT plus its group.
static bool lay_out(const struct layout_work *work, int64_t common_steps, struct phase_plan *plan) {
  const struct item *items = work->items.items;
  const struct step_group *main = roles_main_phase(work->roles);
  size_t first = 0, end = work->items.count;
  while (first < end && items[first].group == UNKNOWN) first++;
  while (end > first && items[end - 1].group == UNKNOWN) end--;
  bool done =
      add_segment(plan, (struct segment){.end_ns = work->segmentation->queued_until_ns,
                                         .place = START_UP}) &&
      (!work->items.count ||
       add_segment(plan, (struct segment){
                             .end_ns = items->piece.start_ns, .place = START_UP, .gated = true}));
  int64_t main_steps = 0;
  for (size_t i = 0; done && i < work->items.count; i++) {
    struct segment segment = {.end_ns = end_of(work, i, i + 1 < end),
                              .place = i < first ? START_UP
                                       : i < end ? ONE_OFF
                                                 : THE_END};
    segment.gated = items[i].gated;
    segment.late = main_steps > common_steps && segment.place != THE_END;
    if (items[i].group != UNKNOWN) {
      segment.place = PLACE_COUNT + items[i].group;
      segment.steps = items[i].piece.steps;
    }
    int group = roles_group_of(work->roles, &items[i].piece);
    if (group != UNKNOWN && main == &work->roles->groups[group]) main_steps += items[i].piece.steps;
    done = add_segment(plan, segment);
  }
  return done && add_segment(plan, (struct segment){.end_ns = INT64_MAX,
                                                    .place = end > first ? THE_END : START_UP,
                                                    .gated = true});
}

static void number_phases(struct phase_plan *plan) {
  struct planned_phase found[MAX_KINDS] = {};
  int64_t spans_ns[MAX_KINDS] = {};
  int phase_of[MAX_KINDS];
  struct segment *segments = plan->segments.items, *end = segments + plan->segments.count;
  for (const struct segment *segment = segments; segment < end; segment++) {
    if (!segment->steps) continue;
    int group = segment->place - PLACE_COUNT;
    if (!found[group].steps)
      found[group] = (struct planned_phase){.group = group, .start_ns = segment->start_ns};
    found[group].steps += segment->steps;
    spans_ns[group] += segment->end_ns - segment->start_ns;
    plan->steps += segment->steps;
  }
  for (;;) {
    int longest = UNKNOWN;
    for (int group = 0; group < MAX_KINDS; group++)
      if (found[group].steps && (longest == UNKNOWN || spans_ns[group] > spans_ns[longest]))
        longest = group;
    if (longest == UNKNOWN) break;
    phase_of[longest] = (int)plan->phase_count;
    plan->phases[plan->phase_count++] = found[longest];
    found[longest].steps = 0;
  }
  for (struct segment *segment = segments; segment < end; segment++)
    if (segment->steps) segment->place = phase_of[segment->place - PLACE_COUNT];
}

bool plan_make(const struct catalog *catalog, const struct segmentation *segmentation,
               const struct roles *roles, int64_t common_steps, struct phase_plan *plan) {
  *plan = (struct phase_plan){segmentation->device};
  struct layout_work work = {segmentation, roles,
                             .values = calloc(segmentation->pieces.count + 1, sizeof(double))};
  bool done = work.values && list_items(&work);
  if (done && work.items.count) {
    set_cut_off_step_apart(&work, 0);
    set_cut_off_step_apart(&work, work.items.count - 1);
  }
  if (done) trim_start_up(&work);
  for (int group = 0; done && group < (int)roles->count; group++)
    if (roles->groups[group].role == ROLE_PHASE)
      work.usual_gap_ns[group] = quantile_over(&work, group, SIZE_MAX, gap_ns, 0.5);
  if (done && work.items.count) set_unfinished_step_apart(&work);
  if ((done = done && lay_out(&work, common_steps, plan))) number_phases(plan);
  for (size_t i = 0; i < plan->phase_count; i++)
    plan->phases[i].warm_up_steps = work.warm_up_steps[plan->phases[i].group];
  free(work.items.items);
  free(work.values);
  return done && phase_names_choose(catalog, segmentation, roles, plan);
}

void plan_free(struct phase_plan *plan) {
  for (size_t i = 0; i < plan->phase_count; i++) free(plan->phases[i].name);
  free(plan->segments.items);
}
