// What is known about each operator: its family, and how its work follows from its inputs.
#ifndef ANALYZER_OPERATORS_OPERATOR_TABLE_H
#define ANALYZER_OPERATORS_OPERATOR_TABLE_H

#include "analyzer/model/catalog.h"
#include "analyzer/operators/formulas.h"

// How a call's launches are told from the next call's.
enum call_shape {
  ONE_KERNEL,      // besides small helpers, it launches one kernel, which may differ between calls
  SEVERAL_KERNELS, // it launches the same few each time
  IN_PIECES        // it launches one kernel again and again, and then once for the rest
};

struct operator_row {
  enum family family; // FAMILY_OTHER if it is that of the operator's kernels
  enum call_shape call_shape;
  formula *formula; // nullptr if the inputs do not tell the work
  struct formula_terms terms;
  const char *names;
};

// Returns nullptr for an operator that is not known.
const struct operator_row *operator_table_find(const char *name);

#endif
