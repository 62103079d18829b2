// Stores replayed launches and their values. A later replay of a launch config overwrites an
// earlier one, since its caches are warmer.
#include "collector/session/replay_results.h"

#include <stdlib.h>
#include <string.h>

struct replayed_launch {
  struct replay_message mark;
  bool recorded, stored;
  struct launch_config launch_config;
  struct kernel_message kernel;
  ARRAY(struct replay) values;
};

// A replayed launch's record lacks the carve-out, so it is taken from another launch of the config.
static bool find_carveout(struct config *config, const struct tables *tables) {
  for (size_t id = tables->of[TABLE_CONFIGS].count; id--;) {
    const struct config *other = tables_row(tables, TABLE_CONFIGS, (int64_t)id);
    if (memcmp(other, config, offsetof(struct config, carveout_percent)) != 0) continue;
    config->carveout_percent = other->carveout_percent;
    return true;
  }
  return false;
}

static void store(struct replayed_launch *launch, struct session *session, bool last_chance) {
  struct writer *writer = session->writer;
  struct kernel_message *kernel = &launch->kernel;
  if (!launch->recorded || launch->stored) return;
  bool complete =
      launch->mark.end_ns && find_carveout(&launch->launch_config.config, writer_tables(writer));
  if (!complete && !last_chance) return;
  launch->stored = true;
  if (launch->mark.start_ns) {
    kernel->start_ns = launch->mark.start_ns;
    kernel->end_ns = launch->mark.end_ns;
  }
  session_kernel(session, &launch->launch_config, kernel);
  for (size_t i = 0; launch->mark.start_ns && i < launch->values.count; i++) {
    struct replay row = launch->values.items[i];
    row.config = launch->launch_config.config_id;
    int64_t id = writer_intern(writer, TABLE_REPLAYS, &row, offsetof(struct replay, value));
    if (id != UNKNOWN) *(struct replay *)writer_edit(writer, TABLE_REPLAYS, id) = row;
  }
}

static struct replayed_launch *find(const struct replay_results *replays, int64_t correlation) {
  int64_t at = hashmap_find(&replays->by_correlation, &correlation, sizeof correlation);
  return at == UNKNOWN ? nullptr : &replays->launches.items[at];
}

bool replay_results_mark(struct replay_results *replays, struct session *session,
                         const struct replay_message *message) {
  if (!message->end_ns)
    return hashmap_find(&replays->by_correlation, &message->correlation,
                        sizeof message->correlation) == UNKNOWN &&
           ARRAY_PUSH(&replays->launches, (struct replayed_launch){*message}) &&
           hashmap_add(&replays->by_correlation, &message->correlation, sizeof message->correlation,
                       (int64_t)replays->launches.count - 1);
  struct replayed_launch *launch = find(replays, message->correlation);
  if (!launch) return false;
  launch->mark = *message;
  store(launch, session, false);
  return true;
}

bool replay_results_value(struct replay_results *replays, int64_t metric,
                          const struct value_message *message) {
  struct replayed_launch *launch = find(replays, message->correlation);
  return launch && launch->values.count < MAX_METRICS && message->value >= 0 &&
         ARRAY_PUSH(&launch->values, (struct replay){UNKNOWN, metric, message->value});
}

bool replay_results_claim(struct replay_results *replays, struct session *session,
                          const struct launch_config *launch_config,
                          const struct kernel_message *kernel) {
  struct replayed_launch *launch = find(replays, (uint32_t)kernel->correlation);
  // Any further record is of a replay pass, and not of a launch that the program made.
  if (launch && !launch->recorded) {
    launch->recorded = true;
    launch->launch_config = *launch_config;
    launch->launch_config.config_id = UNKNOWN; // Its carve-out may yet change.
    launch->kernel = *kernel;
    store(launch, session, false);
  }
  return launch;
}

void replay_results_finish(struct replay_results *replays, struct session *session) {
  for (size_t i = 0; i < replays->launches.count; i++) {
    struct replayed_launch *launch = &replays->launches.items[i];
    store(launch, session, true);
    free(launch->values.items);
  }
  free(replays->launches.items);
  hashmap_clear(&replays->by_correlation);
}
