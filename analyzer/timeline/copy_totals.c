// The kinds are listed in the order in which they first occur.
#include "analyzer/timeline/copy_totals.h"

bool copy_tally_add(struct copy_tally *tally, const struct event *copy) {
  if (!copy->inside || copy->part != PART_COPIES) return true;
  const struct copy_record *record = copy->copy;
  uint8_t key[] = {(uint8_t)copy->device, (uint8_t)record->direction, (uint8_t)record->from_memory,
                   (uint8_t)record->to_memory};
  int64_t at = hashmap_find(&tally->index_of_kind, key, sizeof key);
  if (at == UNKNOWN) {
    at = (int64_t)tally->list.count;
    struct copy_total first = {copy->device, .direction = record->direction,
                               .from_memory = record->from_memory, .to_memory = record->to_memory};
    if (!ARRAY_PUSH(&tally->list, first) ||
        !hashmap_add(&tally->index_of_kind, key, sizeof key, at))
      return false;
  }
  struct copy_total *total = &tally->list.items[at];
  total->count++;
  total->bytes += (double)record->bytes;
  total->total_ns = saturating_sum(total->total_ns, copy->end_ns - copy->start_ns);
  return true;
}

struct copy_list copy_tally_finish(struct copy_tally *tally) {
  for (size_t i = 0; i < tally->list.count; i++) {
    struct copy_total *total = &tally->list.items[i];
    total->gb_per_s = total->total_ns ? total->bytes / (double)total->total_ns : NAN;
  }
  hashmap_clear(&tally->index_of_kind);
  return tally->list;
}
