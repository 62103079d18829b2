// Collects launches and records in one array. From time to time it is sorted by correlation id, and
// the entries that match are removed.
#include "collector/session/lost_launches.h"

#include <stdlib.h>

// MOST_AWAITED is far more launches than a GPU can have queued.
enum { BATCH = 1 << 14, MOST_AWAITED = 1 << 20 };
// These take the place of a launch's time in a record's entry. An unmatched record is kept for one
// more round, in case its launch call arrives late.
enum { NEW_RECORD = -1, OLD_RECORD = -2 };

struct entry {
  int64_t correlation, time_ns;
};

int64_t lost_launches_widen(struct lost_launches *lost, int64_t correlation) {
  int64_t wide = lost->latest + (int32_t)((uint32_t)correlation - (uint32_t)lost->latest);
  if (wide < 0 || !correlation) wide = (uint32_t)correlation;
  lost->latest = MAX(lost->latest, wide);
  return wide;
}

static int compare_entries(const void *left, const void *right) {
  const struct entry *a = left, *b = right;
  return COMPARE(a->correlation, b->correlation) ?: COMPARE(b->time_ns, a->time_ns);
}

static void count_lost(struct lost_launches *lost, const struct entry *entry) {
  struct loss *loss = &lost->loss;
  if (entry->time_ns < 0) return;
  loss->first_ns = loss->launches++ ? MIN(loss->first_ns, entry->time_ns) : entry->time_ns;
}

static void match_entries(struct lost_launches *lost, size_t most_kept) {
  struct entry *entries = lost->entries.items;
  size_t count = lost->entries.count, kept = 0;
  array_sort(entries, count, sizeof *entries, compare_entries);
  for (size_t first = 0, end; first < count; first = end) {
    struct entry entry = entries[first];
    for (end = first + 1; end < count && entries[end].correlation == entry.correlation;) end++;
    if (entry.time_ns == NEW_RECORD)
      entries[kept++] = (struct entry){entry.correlation, OLD_RECORD};
    else if (entries[end - 1].time_ns >= 0 && count - first > most_kept)
      count_lost(lost, &entry);
    else if (entries[end - 1].time_ns >= 0)
      entries[kept++] = entry;
  }
  lost->entries.count = lost->carried = kept;
}

static void enter(struct lost_launches *lost, struct entry entry) {
  if (lost->entries.count >= 2 * lost->carried + BATCH) match_entries(lost, MOST_AWAITED);
  // If only this record were dropped its launch would seem lost, so all entries are dropped.
  if (!ARRAY_PUSH(&lost->entries, entry)) lost->entries.count = lost->carried = 0;
}

void lost_launches_add_launch(struct lost_launches *lost, int64_t correlation, int64_t time_ns) {
  enter(lost, (struct entry){correlation, MAX(time_ns, 0)});
}

void lost_launches_add_record(struct lost_launches *lost, int64_t correlation) {
  if (correlation != lost->latest_record) enter(lost, (struct entry){correlation, NEW_RECORD});
  lost->latest_record = correlation;
}

struct loss lost_launches_close(struct lost_launches *lost) {
  match_entries(lost, 0);
  struct loss loss = lost->loss;
  free(lost->entries.items);
  *lost = (struct lost_launches){.latest = lost->latest};
  return loss;
}
