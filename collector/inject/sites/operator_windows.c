// Shapes are inferred only for launches that have always had the same ones. Others get just a name.
#include "collector/inject/sites/operator_windows.h"

// Up to this many launches are observed at first, and then one in so many.
enum { FREE_LAUNCHES = 30000, LAUNCHES_FOR_EACH_OBSERVED = 20 };
// A window lasts this long beyond the latest new launch. The first lasts longer, and so does one
// that comes now and then to find shapes that have changed behind the same launch config.
enum { SHORT_WINDOW = 64, LONG_WINDOW = 3000, RECHECK_EVERY = 100000 };
// Until a window has lasted this long, a launch may be in an operator that began before it.
enum { SETTLING_LAUNCHES = 16 };
// The low bits of an entry in `known`. With OPERATOR_TAG it is the key of an operator.
enum {
  SHAPES_VARY, // the rest is from the key of the operator's name
  MISSED,      // the rest is the number of the latest such launch, which was not observed
  HAS_NO_OPERATOR,
  TAG_BITS = 2
};

static int64_t allowance(const struct operator_windows *windows) {
  return FREE_LAUNCHES + windows->launches / LAUNCHES_FOR_EACH_OBSERVED - windows->observed;
}

bool operator_windows_wanted(const struct operator_windows *windows) {
  int64_t launches = windows->launches;
  bool is_due = launches < windows->wanted_until || launches % RECHECK_EVERY < LONG_WINDOW;
  return is_due && allowance(windows) > (windows->is_open ? 0 : LONG_WINDOW / 4);
}

void operator_windows_set(struct operator_windows *windows, bool is_open) {
  windows->opened_at = windows->launches;
  windows->is_open = is_open;
}

static void extend(struct operator_windows *windows, int64_t launches) {
  windows->wanted_until = MAX(windows->wanted_until, windows->launches + launches);
}

static bool is_operator(uint64_t entry) { return (entry & OPERATOR_TAG) == OPERATOR_TAG; }
static bool varies(uint64_t entry) { return entry && (entry & OPERATOR_TAG) == SHAPES_VARY; }

// Returns the entry as it was before.
static uint64_t learn(struct operator_windows *windows, uint64_t like,
                      struct observed_operator observed) {
  uint64_t entry = key_table_get(&windows->known, like);
  if (entry != observed.key && !varies(entry))
    key_table_set(&windows->known, like,
                  is_operator(entry) ? observed.name_key - OPERATOR_TAG : observed.key);
  return entry;
}

// A launch that was missed twice will likely come again as much later, so the window waits for it.
static void miss(struct operator_windows *windows, uint64_t like, uint64_t entry) {
  int64_t launches = windows->launches, since = entry ? launches - (int64_t)(entry >> TAG_BITS) : 0;
  bool is_settled = windows->is_open && launches - windows->opened_at > SETTLING_LAUNCHES;
  key_table_set(&windows->known, like,
                is_settled && entry ? HAS_NO_OPERATOR : (uint64_t)launches << TAG_BITS | MISSED);
  if (!key_table_is_full(&windows->known))
    extend(windows, SHORT_WINDOW + (!is_settled && since < allowance(windows) ? since : 0));
}

static uint64_t infer(struct operator_windows *windows, struct launch_likeness launch) {
  uint64_t like = launch.config, entry = key_table_get(&windows->known, like);
  if (varies(entry)) entry = key_table_get(&windows->known, like = launch.context);
  if (is_operator(entry) || varies(entry)) return entry | OPERATOR_TAG;
  if (entry != HAS_NO_OPERATOR) miss(windows, like, entry);
  return key_table_get(&windows->known, launch.function);
}

bool operator_windows_is_new(const struct operator_windows *windows,
                             struct launch_likeness launch) {
  return !key_table_get(&windows->known, launch.config) && !key_table_is_full(&windows->known);
}

void operator_windows_see(struct operator_windows *windows, struct launch_likeness launch,
                          struct observed_operator observed, struct site_key *site) {
  windows->launches++;
  windows->observed += windows->is_open;
  site->operator_key = observed.key ?: infer(windows, launch);
  site->inferred = !observed.key && site->operator_key;
  if (!observed.key || !observed.name_key) return;
  uint64_t entry = learn(windows, launch.config, observed);
  if (varies(entry)) entry = learn(windows, launch.context, observed);
  if (entry == observed.key || varies(entry)) return;
  key_table_set(&windows->known, launch.function, observed.name_key);
  if (windows->is_open) extend(windows, SHORT_WINDOW);
}
