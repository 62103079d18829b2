// Entries pile up, and are now and then sorted, so that those of one launch meet and cancel.
#include "collector/session/lost_launches.h"

#include <stdlib.h>

// Far more launches than a GPU can have queued.
enum { BATCH = 1 << 14, MOST_AWAITED = 1 << 20 };
// In place of a launch's time. A record waits through one settling for a call that is late.
enum { NEW_RECORD = -1, OLD_RECORD = -2 };

struct entry {
  int64_t correlation, time_ns;
};

int64_t ledger_widen(struct ledger *ledger, int64_t correlation) {
  int64_t wide = ledger->latest + (int32_t)((uint32_t)correlation - (uint32_t)ledger->latest);
  if (wide < 0 || !correlation) wide = (uint32_t)correlation;
  ledger->latest = MAX(ledger->latest, wide);
  return wide;
}

static int compare_entries(const void *left, const void *right) {
  const struct entry *a = left, *b = right;
  return COMPARE(a->correlation, b->correlation) ?: COMPARE(b->time_ns, a->time_ns);
}

static void write_off(struct ledger *ledger, const struct entry *entry) {
  struct loss *loss = &ledger->written_off;
  if (entry->time_ns < 0) return;
  loss->first_ns = loss->launches++ ? MIN(loss->first_ns, entry->time_ns) : entry->time_ns;
}

static void settle(struct ledger *ledger, size_t most_kept) {
  struct entry *entries = ledger->entries.items;
  size_t count = ledger->entries.count, kept = 0;
  array_sort(entries, count, sizeof *entries, compare_entries);
  for (size_t first = 0, end; first < count; first = end) {
    struct entry entry = entries[first];
    for (end = first + 1; end < count && entries[end].correlation == entry.correlation;) end++;
    if (entry.time_ns == NEW_RECORD)
      entries[kept++] = (struct entry){entry.correlation, OLD_RECORD};
    else if (entries[end - 1].time_ns >= 0 && count - first > most_kept)
      write_off(ledger, &entry);
    else if (entries[end - 1].time_ns >= 0)
      entries[kept++] = entry;
  }
  ledger->entries.count = ledger->carried = kept;
}

static void enter(struct ledger *ledger, struct entry entry) {
  if (ledger->entries.count >= 2 * ledger->carried + BATCH) settle(ledger, MOST_AWAITED);
  // Were a record left out, its launch would seem lost.
  if (!ARRAY_PUSH(&ledger->entries, entry)) ledger->entries.count = ledger->carried = 0;
}

void ledger_launch(struct ledger *ledger, int64_t correlation, int64_t time_ns) {
  enter(ledger, (struct entry){correlation, MAX(time_ns, 0)});
}

void ledger_record(struct ledger *ledger, int64_t correlation) {
  if (correlation != ledger->latest_record) enter(ledger, (struct entry){correlation, NEW_RECORD});
  ledger->latest_record = correlation;
}

struct loss ledger_close(struct ledger *ledger) {
  settle(ledger, 0);
  struct loss loss = ledger->written_off;
  free(ledger->entries.items);
  *ledger = (struct ledger){.latest = ledger->latest};
  return loss;
}
