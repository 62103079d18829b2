// Finds what to change in one kernel, and how much of its own time that would save.
#ifndef ANALYZER_ADVICE_RULES_KERNEL_RULES_H
#define ANALYZER_ADVICE_RULES_KERNEL_RULES_H

#include "analyzer/model/kernel.h"

#include <stdio.h>

struct issue {
  const char *kind; // nullptr if the kernel has no issue
  const char *heading;
  size_t rule;         // the index in the table of rules
  double saved;        // as a share of the kernel's time
  bool up_to, at_roof; // as in struct finding
  bool one_switch;     // one library setting fixes every kernel that has this issue
};

// Returns the issue of the first rule that would save enough. The kernel must already have its
// verdict. Writes the evidence and the advice to `out`, unless that is nullptr.
struct issue kernel_rules_find_issue(const struct kernel *kernel, const struct device *device,
                                     FILE *out);

#endif
