// A name is only a label for the reader. Nothing is decided by one that is not a mark's.
#include "analyzer/phases/phase_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A phase evaluates if this share of its launches is in functions that training runs too.
#define SHARED_WITH_TRAINING 0.60

struct naming {
  const struct catalog *catalog;
  const struct step_group *groups[MAX_PHASES];
  size_t count;
};

static const struct function *function_of(const struct naming *naming,
                                          const struct function_share *share) {
  return &naming->catalog->functions.items[share->function];
}

static bool trains(const struct naming *naming, const struct step_group *group) {
  const struct mix *mix = &group->kind->mix;
  for (size_t i = 0; i < mix->count; i++)
    if (function_of(naming, &mix->items[i])->optimizes ||
        function_of(naming, &mix->items[i])->is_backward)
      return true;
  return false;
}

static bool attends(const struct naming *naming, const struct step_group *group) {
  const struct mix *mix = &group->kind->mix;
  for (size_t i = 0; i < mix->count; i++)
    if (function_of(naming, &mix->items[i])->attends) return true;
  return false;
}

// A language model runs one long pass for each request, and then a short one for each token.
static bool is_prefill_of(const struct naming *naming, const struct step_group *first,
                          const struct step_group *rest) {
  return first->isolated == first->steps && rest->steps >= 3 * first->steps &&
         first->last_piece < rest->last_piece && attends(naming, first) && attends(naming, rest) &&
         !trains(naming, first) && !trains(naming, rest);
}

// Returns nullptr if nothing is known of what the phase is for.
static const char *purpose_of(const struct naming *naming, const struct step_group *group) {
  if (trains(naming, group)) return "training";
  for (size_t i = 0; i < naming->count; i++) {
    const struct step_group *other = naming->groups[i];
    if (trains(naming, other) &&
        mix_cover(&group->kind->mix, &other->kind->mix).launches >= SHARED_WITH_TRAINING)
      return "evaluation";
    if (is_prefill_of(naming, group, other)) return "prefill";
    if (is_prefill_of(naming, other, group)) return "decode";
  }
  return naming->count == 1 ? "main loop" : nullptr;
}

// Returns the function with most time among those that the fewest other phases run.
static const struct function *distinctive_function(const struct naming *naming,
                                                   const struct step_group *group) {
  const struct mix *mix = &group->kind->mix;
  const struct function_share *best = mix->items;
  size_t fewest = SIZE_MAX;
  for (size_t i = 0; i < mix->count; i++) {
    struct function_share alone = {mix->items[i].function, 1, 1};
    size_t phases = 0;
    for (size_t other = 0; other < naming->count; other++)
      phases += mix_cover(&(struct mix){&alone, 1}, &naming->groups[other]->kind->mix).launches > 0;
    if (phases < fewest || (phases == fewest && mix->items[i].time > best->time))
      fewest = phases, best = &mix->items[i];
  }
  return function_of(naming, best);
}

bool phase_names_choose(const struct catalog *catalog, const struct segmentation *segmentation,
                        const struct roles *roles, struct phase_plan *plan) {
  struct naming naming = {catalog, .count = plan->phase_count};
  const char *names[MAX_PHASES];
  for (size_t i = 0; i < naming.count; i++)
    naming.groups[i] = &roles->groups[plan->phases[i].group];
  for (size_t i = 0; i < naming.count; i++) {
    const struct kind *kind = naming.groups[i]->kind;
    plan->phases[i].marked = kind->origin == FROM_MARK;
    plan->phases[i].looped = kind->origin == FROM_LOOP;
    names[i] = plan->phases[i].marked ? segmentation->mark_names.items[kind->source]
                                      : purpose_of(&naming, naming.groups[i]);
  }
  for (size_t i = 0; i < naming.count; i++) {
    bool distinct = names[i];
    for (size_t other = 0; distinct && other < naming.count; other++)
      distinct = other == i || strcmp(names[i], names[other] ?: "") != 0;
    char *name;
    if (asprintf(&name, "%s%s%s", names[i] ?: "steps", distinct ? "" : " with ",
                 distinct ? "" : distinctive_function(&naming, naming.groups[i])->short_name) < 0)
      return false;
    plan->phases[i].name = name;
  }
  return true;
}
