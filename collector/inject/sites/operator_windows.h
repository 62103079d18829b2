// Decides when operators are observed, and infers them for the launches in between. An operator
// window is a run of launches in which they are. One opens for a launch that is not like any seen
// so far.
#ifndef COLLECTOR_INJECT_SITES_OPERATOR_WINDOWS_H
#define COLLECTOR_INJECT_SITES_OPERATOR_WINDOWS_H

#include "collector/inject/stacks/described.h"

// All zeroes is a valid start.
struct operator_windows {
  struct key_table known; // what was observed, by what a launch is like
  // These count launches.
  _Atomic int64_t launches, observed, opened_at, wanted_until;
  atomic_bool is_open;
};

// Hashes that say ever more precisely what a launch is like.
struct launch_likeness {
  uint64_t function; // of its stack and its function
  uint64_t config;   // and of its launch config
  uint64_t context;  // and of the thread's previous four launches
};

// Returns whether a window should be open now. The caller then sets it so with the next function.
bool operator_windows_wanted(const struct operator_windows *windows);
void operator_windows_set(struct operator_windows *windows, bool is_open);

bool operator_windows_is_new(const struct operator_windows *windows, struct launch_likeness launch);
// Call once for each launch, with its operator if that was observed. Sets the site's operator.
void operator_windows_see(struct operator_windows *windows, struct launch_likeness launch,
                          struct observed_operator observed, struct site_key *site);

#endif
