// A kind is described by its first member. Most steps repeat a set of functions that has been seen
// before, so the answer for each set is remembered.
#include "analyzer/phases/kinds.h"

#include "schema/base/hash.h"

#include <stdlib.h>

// Thresholds of the similarities and covers in mix.h.
#define SAME_LOOP 0.70 // for a stretch to be a step of a loop, or two leftovers to be of a kind
#define SAME_KIND 0.80 // for two steps to be of a kind
#define CONTAINED 0.90 // for a leftover to be a part of a step
enum { MAX_REMEMBERED = 1 << 12 };
// Leftovers may not use up the kinds that later steps need.
enum { MAX_LEFTOVER_KINDS = MAX_KINDS / 2 };

void kinds_free(struct kinds *kinds) {
  hashmap_clear(&kinds->kind_of_set);
  free(kinds->mix.items);
}

// A step must run the kind's functions. It may run a few more, however long those take, so that
// what happens only every tenth step does not make a kind of its own.
static double fit(const struct mix *step, const struct kind *kind) {
  struct cover of_kind = mix_cover(&kind->mix, step);
  return fmin((of_kind.launches + of_kind.time) / 2, mix_cover(step, &kind->mix).launches);
}

static bool add_kind(struct kinds *kinds, enum origin origin, int source, struct stretch stretch,
                     int *kind) {
  *kind = (int)kinds->segmentation->kinds.count;
  return segmentation_add_kind(kinds->segmentation,
                               (struct kind){origin, source, kinds->mix, stretch_length(stretch)});
}

static bool classify_step(struct kinds *kinds, struct stretch step, enum origin origin, int source,
                          int *kind) {
  const struct segmentation *segmentation = kinds->segmentation;
  double best = -1;
  *kind = UNIQUE_WORK;
  for (size_t i = 0; i < segmentation->kinds.count; i++) {
    const struct kind *known = &segmentation->kinds.items[i];
    if (known->origin != origin || known->source != source) continue;
    if (origin == FROM_LOOP && best < 0 &&
        mix_launch_similarity(&kinds->mix, &known->mix) < SAME_LOOP)
      return true;
    double similarity = fit(&kinds->mix, known);
    if (similarity > best) best = similarity, *kind = (int)i;
  }
  // A float sum of shares may fall just short of a threshold that it equals.
  return best >= SAME_KIND - 1e-4 || segmentation->kinds.count == MAX_KINDS ||
         add_kind(kinds, origin, source, step, kind);
}

bool kinds_of_step(struct kinds *kinds, struct block *block, struct stretch step,
                   enum origin origin, int source, int *kind) {
  uint64_t set = hash_step(block_function_set(block, step), 2 * (uint64_t)source + origin);
  int64_t known = set == kinds->latest_set ? kinds->latest_kind - UNIQUE_WORK
                                           : hashmap_find(&kinds->kind_of_set, &set, sizeof set);
  *kind = (int)known + UNIQUE_WORK;
  if (known == UNKNOWN &&
      (!block_mix(block, step, &kinds->mix) || !classify_step(kinds, step, origin, source, kind) ||
       (kinds->remembered++ < MAX_REMEMBERED &&
        !hashmap_add(&kinds->kind_of_set, &set, sizeof set, *kind - UNIQUE_WORK))))
    return false;
  kinds->latest_set = set;
  kinds->latest_kind = *kind;
  return true;
}

bool kinds_is_whole_step(struct kinds *kinds, struct block *block, struct stretch step, int loop,
                         bool *whole) {
  if (!block_mix(block, step, &kinds->mix)) return false;
  *whole = false;
  for (size_t i = 0; i < kinds->segmentation->kinds.count; i++) {
    const struct kind *known = &kinds->segmentation->kinds.items[i];
    *whole |= known->origin == FROM_LOOP && known->source == loop &&
              mix_overlap(&kinds->mix, &known->mix) >= SAME_LOOP;
  }
  return true;
}

// Returns how many steps of that kind the current mix is long, or infinity if it has other
// functions.
static double length_in_steps(const struct kinds *kinds, int kind, struct stretch stretch) {
  const struct kind *step = kind < 0 ? nullptr : &kinds->segmentation->kinds.items[kind];
  if (!step) return INFINITY;
  struct cover cover = mix_cover(&kinds->mix, &step->mix);
  return fmin(cover.launches, cover.time) >= CONTAINED
             ? (double)stretch_length(stretch) / (double)step->launches
             : INFINITY;
}

static int find_leftover_kind(const struct kinds *kinds) {
  const struct segmentation *segmentation = kinds->segmentation;
  int kind = UNIQUE_WORK;
  double best = SAME_LOOP;
  for (size_t i = 0; i < segmentation->kinds.count; i++) {
    const struct kind *known = &segmentation->kinds.items[i];
    double similarity =
        known->origin == FROM_NEITHER ? mix_launch_similarity(&kinds->mix, &known->mix) : 0;
    if (similarity >= best) best = similarity, kind = (int)i;
  }
  return kind;
}

bool kinds_of_leftover(struct kinds *kinds, struct block *block, const struct leftover *leftover,
                       int *kind) {
  const struct segmentation *segmentation = kinds->segmentation;
  if (!block_mix(block, leftover->stretch, &kinds->mix)) return false;
  double before = length_in_steps(kinds, leftover->kind_before, leftover->stretch),
         after = length_in_steps(kinds, leftover->kind_after, leftover->stretch);
  bool at_edge = leftover->opens || leftover->closes;
  if (at_edge && fmin(before, after) < 1)
    *kind = PARTIAL_STEP;
  else if (!at_edge && before < 0.5)
    *kind = REST_OF_STEP;
  else if (!at_edge && before <= 2 &&
           segmentation->kinds.items[leftover->kind_before].origin == FROM_LOOP &&
           fit(&kinds->mix, &segmentation->kinds.items[leftover->kind_before]) >= SAME_KIND)
    *kind = leftover->kind_before; // It is a step of an unusual length.
  else if ((*kind = find_leftover_kind(kinds)) == UNIQUE_WORK &&
           segmentation->kinds.count < MAX_LEFTOVER_KINDS)
    return add_kind(kinds, FROM_NEITHER, 0, leftover->stretch, kind);
  return true;
}

bool kinds_split_tail(struct kinds *kinds, struct block *block, struct leftover *leftover,
                      struct stretch *tail, int *kind) {
  const struct segmentation *segmentation = kinds->segmentation;
  *tail = (struct stretch){};
  for (size_t i = 0; leftover->opens && !leftover->closes && i < segmentation->kinds.count; i++) {
    const struct kind *known = &segmentation->kinds.items[i];
    if (known->origin != FROM_NEITHER || known->launches >= stretch_length(leftover->stretch))
      continue;
    struct stretch last = {leftover->stretch.end - known->launches, leftover->stretch.end};
    if (!block_mix(block, last, &kinds->mix)) return false;
    if (mix_launch_similarity(&kinds->mix, &known->mix) < SAME_LOOP) continue;
    *tail = last;
    *kind = (int)i;
    leftover->stretch.end = last.begin;
    break;
  }
  return true;
}

bool kinds_known_share(struct kinds *kinds, struct block *block, struct stretch stretch,
                       double *share) {
  if (!block_mix(block, stretch, &kinds->mix)) return false;
  *share = 0;
  for (size_t i = 0; i < kinds->segmentation->kinds.count; i++)
    *share =
        fmax(*share, mix_cover(&kinds->mix, &kinds->segmentation->kinds.items[i].mix).launches);
  return true;
}
