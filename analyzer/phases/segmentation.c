// Keeps the list of pieces short, so that memory does not grow with the number of steps.
#include "analyzer/phases/segmentation.h"

#include <stdlib.h>

// The first pieces are never joined, since warm-up is looked for among single steps.
enum { MAX_SINGLE_PIECES = 1 << 15, KEPT_SINGLE = 64 };

static bool join(struct segmentation *segmentation, size_t count, const struct piece *next) {
  struct piece *last = count ? &segmentation->pieces.items[count - 1] : nullptr;
  if (!last ||
      (next->steps && (count <= KEPT_SINGLE || next->kind != last->kind || next->kind < 0 ||
                       last->steps + next->steps > segmentation->steps_per_piece)))
    return false;
  last->work_end_ns = MAX(last->work_end_ns, next->work_end_ns);
  last->steps += next->steps;
  last->launches += next->launches;
  last->kernel_ns += next->kernel_ns;
  return true;
}

bool segmentation_add_piece(struct segmentation *segmentation, struct piece piece) {
  if (join(segmentation, segmentation->pieces.count, &piece)) return true;
  size_t count = segmentation->pieces.count;
  if (count >= MAX_SINGLE_PIECES && count == segmentation->pieces.capacity) {
    segmentation->steps_per_piece = 2 * MAX(segmentation->steps_per_piece, 1);
    size_t kept = 0;
    for (const struct piece *next = segmentation->pieces.items;
         next < segmentation->pieces.items + count; next++)
      if (!join(segmentation, kept, next)) segmentation->pieces.items[kept++] = *next;
    segmentation->pieces.count = kept;
    // If kinds alternate, little can be joined, and the list has to grow.
    if (kept > count / 4 * 3 && !ARRAY_RESERVE(&segmentation->pieces, 2 * count)) return false;
  }
  return ARRAY_PUSH(&segmentation->pieces, piece);
}

bool segmentation_add_kind(struct segmentation *segmentation, struct kind kind) {
  struct mix copy = {};
  bool added = mix_copy(&copy, &kind.mix, nullptr);
  kind.mix = copy;
  if (added && ARRAY_PUSH(&segmentation->kinds, kind)) return true;
  free(copy.items);
  return false;
}

void segmentation_free(struct segmentation *segmentation) {
  for (size_t i = 0; i < segmentation->kinds.count; i++)
    free(segmentation->kinds.items[i].mix.items);
  for (size_t i = 0; i < segmentation->mark_names.count; i++)
    free(segmentation->mark_names.items[i]);
  free(segmentation->kinds.items);
  free(segmentation->pieces.items);
  free(segmentation->pauses.items);
  free(segmentation->mark_names.items);
  *segmentation = (struct segmentation){};
}
