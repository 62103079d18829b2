// The arithmetic and the least memory traffic of one call of an operator, from its inputs.
#ifndef ANALYZER_OPERATORS_FORMULAS_H
#define ANALYZER_OPERATORS_FORMULAS_H

#include "analyzer/operators/operands.h"

// What cannot be told from the inputs is NaN.
struct work {
  double flops, bytes;
  double result_elements;
  const struct operand *main; // the input whose type the arithmetic is in
};

// What sets the operators of one formula apart. Each formula says what they mean to it.
struct formula_terms {
  size_t number;
  double flops_each; // for each element, where the count does not follow from the shapes
};

// There is at least one operand.
typedef struct work formula(const struct operands *operands, struct formula_terms terms);

// `number` inputs, such as a bias, come before the two factors.
formula formula_product;
formula formula_convolution, formula_transposed_convolution, formula_convolution_backward;
// `number` is the axis of the queries' length. The heads are on the other of axes 1 and 2.
formula formula_attention, formula_attention_backward;
// These read up to `number` inputs. Any further one is where the result goes.
formula formula_elementwise, formula_comparison, formula_for_each;
// This reads or writes `number` tensors of the size of its largest input.
formula formula_passes;
// `number` is the bytes of the index that is stored with each result.
formula formula_pooling;
// This moves each of its inputs `number` times.
formula formula_all_inputs;
formula formula_dropout, formula_copy, formula_select_rows, formula_gather;

#endif
