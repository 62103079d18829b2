// What to change in one kernel, and how much of its own time that would save.
#ifndef ANALYZER_ADVICE_KERNEL_RULES_H
#define ANALYZER_ADVICE_KERNEL_RULES_H

#include "analyzer/model/results.h"

#include <stdio.h>

struct issue {
  const char *kind; // NULL if there is none
  const char *heading;
  size_t rule;
  double saved; // a share of its time
  bool up_to, at_roof;
  bool one_switch; // one setting changes every kernel that has it
};

// Needs the kernel judged. Writes the evidence and the change to `out`, unless that is NULL.
struct issue kernel_rules_find_issue(const struct kernel *kernel, const struct device *device,
                                     FILE *out);

#endif
