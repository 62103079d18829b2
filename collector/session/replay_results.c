// A later replay of a configuration, which is a warmer one, overwrites an earlier.
#include "collector/session/replay_results.h"

#include <stdlib.h>
#include <string.h>

struct replayed_launch {
  struct replay_message mark;
  bool recorded, stored;
  struct shape shape;
  struct kernel_message kernel;
  ARRAY(struct replay) values;
};

// The record also lacks the carve-out, which another launch of the configuration tells.
static bool find_carveout(struct config *config, const struct tables *tables) {
  for (size_t id = tables->of[TABLE_CONFIGS].count; id--;) {
    const struct config *other = tables_row(tables, TABLE_CONFIGS, (int64_t)id);
    if (memcmp(other, config, offsetof(struct config, carveout_percent)) != 0) continue;
    config->carveout_percent = other->carveout_percent;
    return true;
  }
  return false;
}

static void store(struct replayed_launch *launch, struct recording *recording, bool last_chance) {
  struct writer *writer = recording->writer;
  struct kernel_message *kernel = &launch->kernel;
  if (!launch->recorded || launch->stored) return;
  bool whole = launch->mark.end_ns && find_carveout(&launch->shape.config, writer_tables(writer));
  if (!whole && !last_chance) return;
  launch->stored = true;
  if (launch->mark.start_ns) {
    kernel->start_ns = launch->mark.start_ns;
    kernel->end_ns = launch->mark.end_ns;
  }
  recording_kernel(recording, &launch->shape, kernel);
  for (size_t i = 0; launch->mark.start_ns && i < launch->values.count; i++) {
    struct replay row = launch->values.items[i];
    row.config = launch->shape.config_id;
    int64_t id = writer_intern(writer, TABLE_REPLAYS, &row, offsetof(struct replay, value));
    if (id != UNKNOWN) *(struct replay *)writer_edit(writer, TABLE_REPLAYS, id) = row;
  }
}

static struct replayed_launch *find(const struct replayed *replayed, int64_t correlation) {
  int64_t at = hashmap_find(&replayed->by_correlation, &correlation, sizeof correlation);
  return at == UNKNOWN ? NULL : &replayed->launches.items[at];
}

bool replayed_mark(struct replayed *replayed, struct recording *recording,
                   const struct replay_message *message) {
  if (!message->end_ns)
    return hashmap_find(&replayed->by_correlation, &message->correlation,
                        sizeof message->correlation) == UNKNOWN &&
           ARRAY_PUSH(&replayed->launches, (struct replayed_launch){*message}) &&
           hashmap_add(&replayed->by_correlation, &message->correlation,
                       sizeof message->correlation, (int64_t)replayed->launches.count - 1);
  struct replayed_launch *launch = find(replayed, message->correlation);
  if (!launch) return false;
  launch->mark = *message;
  store(launch, recording, false);
  return true;
}

bool replayed_value(struct replayed *replayed, int64_t metric,
                    const struct value_message *message) {
  struct replayed_launch *launch = find(replayed, message->correlation);
  return launch && launch->values.count < MAX_METRICS && message->value >= 0 &&
         ARRAY_PUSH(&launch->values, (struct replay){UNKNOWN, metric, message->value});
}

bool replayed_claim(struct replayed *replayed, struct recording *recording,
                    const struct shape *shape, const struct kernel_message *kernel) {
  struct replayed_launch *launch = find(replayed, (uint32_t)kernel->correlation);
  // Any further record would be of a pass, which is no launch of the program's.
  if (launch && !launch->recorded) {
    launch->recorded = true;
    launch->shape = *shape;
    launch->shape.config_id = UNKNOWN; // Its carve-out may yet change.
    launch->kernel = *kernel;
    store(launch, recording, false);
  }
  return launch;
}

void replayed_finish(struct replayed *replayed, struct recording *recording) {
  for (size_t i = 0; i < replayed->launches.count; i++) {
    struct replayed_launch *launch = &replayed->launches.items[i];
    store(launch, recording, true);
    free(launch->values.items);
  }
  free(replayed->launches.items);
  hashmap_clear(&replayed->by_correlation);
}
