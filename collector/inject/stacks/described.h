// Describes each frame and each operator to gpucollect once, so that a call need carry only keys.
#ifndef COLLECTOR_INJECT_STACKS_DESCRIBED_H
#define COLLECTOR_INJECT_STACKS_DESCRIBED_H

#include "collector/inject/connection.h"
#include "collector/inject/stacks/key_table.h"
#include "schema/base/hash.h"

// The owner sets `connection`. The rest starts as zeroes.
struct described {
  struct connection *connection;
  struct key_table keys;
};

// `identity` must tell the frame from any other that the same caller could call.
static inline uint64_t frame_key(uint64_t caller, uint64_t identity) {
  return hash_step(hash_step(caller, 1), identity) | 1;
}

static inline bool described_has(const struct described *described, uint64_t key) {
  return key_table_get(&described->keys, key);
}

// The caller must have been described. `function` is nullptr for a native frame. Returns false if
// there is no room for the frame.
bool described_add_frame(struct described *described, struct frame_message frame, const char *path,
                         const char *function);

// The two low bits of an operator's key are set, which leaves other values of them free as tags.
enum { OPERATOR_TAG = 3 };

// An operator as it was observed. A key is 0 if there was no room for it.
struct observed_operator {
  uint64_t key;
  uint64_t name_key; // of the same operator with unknown inputs
};

struct observed_operator described_operator(struct described *described, const char *name,
                                            const char *inputs);

#endif
