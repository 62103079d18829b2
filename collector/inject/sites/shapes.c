// This runs for every launch in an operator window.
#include "collector/inject/sites/shapes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SIZE_BYTES = sizeof "-9223372036854775808," };
static_assert(MAX_INPUTS * (20 + MAX_DIMENSIONS * SIZE_BYTES) + MAX_SETTINGS_BYTES <
                  MAX_SHAPES_BYTES,
              "the text must fit");

const char *shapes_text(const struct shapes *shapes, char text[MAX_SHAPES_BYTES]) {
  char *at = text;
  for (const struct shape *shape = shapes->of; shape < shapes->of + shapes->count; shape++) {
    at = stpcpy(stpcpy(stpcpy(at, at == text ? "" : " "), shape->type), "[");
    for (size_t axis = 0; axis < shape->rank; axis++)
      at += snprintf(at, SIZE_BYTES, "%s%" PRId64, axis ? "," : "", shape->sizes[axis]);
    *at++ = ']';
  }
  stpcpy(at, shapes->count ? shapes->settings : "");
  return text;
}
