// The shapes and types of an operator's tensor inputs, and their text in a trace.
#ifndef COLLECTOR_INJECT_SITES_SHAPES_H
#define COLLECTOR_INJECT_SITES_SHAPES_H

#include "schema/operator_settings.h"

// Further inputs are left out, and an input with more dimensions is flattened.
enum { MAX_INPUTS = 12, MAX_DIMENSIONS = 6, MAX_SHAPES_BYTES = 2304 };

struct shape {
  const char *type; // such as "bf16"; it has at most 16 characters
  size_t rank;
  int64_t sizes[MAX_DIMENSIONS];
};

struct shapes {
  size_t count;
  struct shape of[MAX_INPUTS];
  char settings[MAX_SETTINGS_BYTES];
};

static inline void shapes_add(struct shapes *shapes, struct shape shape) {
  if (shapes->count < MAX_INPUTS) shapes->of[shapes->count++] = shape;
}

// Returns `text`, which reads "bf16[8,1024] f32[] dim=0".
const char *shapes_text(const struct shapes *shapes, char text[MAX_SHAPES_BYTES]);

#endif
