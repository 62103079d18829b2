// Two threads may both describe the same new thing, which does no harm.
#include "collector/inject/stacks/described.h"

static bool describe(struct described *described, uint64_t key, enum message_type type,
                     const void *body, const char *text) {
  if (key_table_is_full(&described->keys) ||
      !connection_put(described->connection, type, body, text))
    return false;
  key_table_set(&described->keys, key, true);
  return true;
}

bool described_add_frame(struct described *described, struct frame_message frame, const char *path,
                         const char *function) {
  frame.function = function ? connection_name(described->connection, function) : UNKNOWN;
  return (!function || frame.function != UNKNOWN) &&
         describe(described, frame.key, MESSAGE_FRAME, &frame, path);
}

static uint64_t operator_key(struct described *described, const char *name, const char *inputs) {
  uint64_t key = hash_text(hash_text(0, name), inputs) | OPERATOR_TAG;
  if (described_has(described, key)) return key;
  struct operator_message message = {key, connection_name(described->connection, name)};
  return message.name != UNKNOWN && describe(described, key, MESSAGE_OPERATOR, &message, inputs)
             ? key
             : 0;
}

struct observed_operator described_operator(struct described *described, const char *name,
                                            const char *inputs) {
  uint64_t name_key = operator_key(described, name, "");
  return (struct observed_operator){operator_key(described, name, inputs) ?: name_key, name_key};
}
