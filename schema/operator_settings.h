// The arguments of PyTorch's operators that decide how much work they do, although they are no
// tensors. They follow the tensors in a site's `inputs`, as in "f32[8,3,32,32] stride=2,2".
#ifndef SCHEMA_OPERATOR_SETTINGS_H
#define SCHEMA_OPERATOR_SETTINGS_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_SETTINGS = 4, MAX_SETTING_VALUES = 3, MAX_SETTINGS_BYTES = 192 };

// Both are as in the operator's schema.
struct setting {
  const char *name;
  size_t position;
};

// An integer or a flag, or a list of them.
struct setting_values {
  size_t count;
  int64_t of[MAX_SETTING_VALUES];
};

// Returns an operator's settings by rising position. The last one has no name.
const struct setting *operator_settings(const char *operator_name);
// Appends " name=values" to the text of an operator's settings. Values that are no plausible sizes,
// such as the address of a symbolic integer, are left out.
void operator_settings_append(char text[MAX_SETTINGS_BYTES], const struct setting *setting,
                              const struct setting_values *values);

#endif
