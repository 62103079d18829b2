// The least traffic is that of each operand and each result once. A multiply-add is two operations.
#include "analyzer/operators/formulas.h"

#include <math.h>

static const struct work unknown = {NAN, NAN, NAN};

static double bytes_of_first(const struct operands *operands, size_t count) {
  double bytes = 0;
  for (size_t i = 0; i < count && i < operands->count; i++)
    bytes += operand_bytes(&operands->of[i]);
  return bytes;
}

struct work formula_product(const struct operands *operands, struct formula_terms terms) {
  if (operands->count < terms.number + 2) return unknown;
  const struct operand *a = &operands->of[terms.number], *b = a + 1;
  double inner = operand_size_from_end(a, 1), rows = operand_size_from_end(a, 2),
         columns = b->rank > 1 ? operand_size_from_end(b, 1) : 1;
  if (inner != operand_size_from_end(b, b->rank > 1 ? 2 : 1)) return unknown;
  double batch = fmax(a->elements / (rows * inner), b->elements / (inner * columns)),
         result = batch * rows * columns;
  // Products of 8-bit numbers have wider results.
  double result_bytes = a->number_bytes >= 2 ? a->number_bytes : a->is_float ? 2 : 4;
  return (struct work){2 * result * inner,
                       bytes_of_first(operands, terms.number + 2) + result * result_bytes, result,
                       a};
}

// Returns how many times a window fits along one axis.
static double positions(const struct operands *operands, size_t axis, double length, double window,
                        double usual_stride) {
  double reach = operands_setting(operands, "dilation", axis, 1) * (window - 1) + 1,
         padded = length + 2 * operands_setting(operands, "padding", axis, NAN);
  return floor((padded - reach) / operands_setting(operands, "stride", axis, usual_stride)) + 1;
}

static bool is_convolution(const struct operand *image, const struct operand *weight) {
  return image->rank > 2 && image->rank == weight->rank;
}

// Each element of `multiplied` meets one filter of the weight.
static double convolution_flops(double multiplied, const struct operand *weight) {
  return 2 * multiplied * weight->elements / weight->sizes[0];
}

struct work formula_convolution(const struct operands *operands, struct formula_terms) {
  const struct operand *image = operands->of, *weight = image + 1;
  if (operands->count < 2 || !is_convolution(image, weight)) return unknown;
  double result = image->sizes[0] * weight->sizes[0];
  for (size_t axis = 2; axis < image->rank; axis++)
    result *= positions(operands, axis - 2, image->sizes[axis], weight->sizes[axis], NAN);
  return (struct work){convolution_flops(result, weight),
                       bytes_of_first(operands, 2) + result * image->number_bytes, result, image};
}

struct work formula_transposed_convolution(const struct operands *operands, struct formula_terms) {
  const struct operand *image = operands->of, *weight = image + 1;
  if (operands->count < 2 || !is_convolution(image, weight)) return unknown;
  double result = image->sizes[0] * weight->sizes[1] * operands_setting(operands, "groups", 0, NAN);
  for (size_t axis = 0; axis < image->rank - 2; axis++)
    result *= (image->sizes[axis + 2] - 1) * operands_setting(operands, "stride", axis, NAN) +
              (weight->sizes[axis + 2] - 1) * operands_setting(operands, "dilation", axis, NAN) -
              2 * operands_setting(operands, "padding", axis, NAN) + 1;
  return (struct work){convolution_flops(image->elements, weight),
                       bytes_of_first(operands, 2) + result * image->number_bytes, result, image};
}

// The gradients of the image and of the weight are each one convolution, which reads two of the
// three tensors and writes one like the third.
struct work formula_convolution_backward(const struct operands *operands, struct formula_terms) {
  const struct operand *gradient = operands->of, *image = gradient + 1, *weight = gradient + 2;
  if (operands->count < 3 || !is_convolution(image, weight)) return unknown;
  double passes = operands_setting(operands, "output_mask", 0, NAN) +
                  operands_setting(operands, "output_mask", 1, NAN);
  const struct operand *multiplied =
      operands_setting(operands, "transposed", 0, 0) != 0 ? image : gradient;
  return (struct work){passes * convolution_flops(multiplied->elements, weight),
                       operand_bytes(gradient) +
                           passes * (operand_bytes(image) + operand_bytes(weight)),
                       image->elements, image};
}

// `query` is followed by the key and the value. Each score takes part in so many products along the
// queries' width, and along the values'.
static struct work attention(const struct operands *operands, const struct operand *query,
                             size_t length_axis, double query_products, double value_products) {
  const struct operand *key = query + 1, *value = query + 2;
  if (value >= operands->of + operands->count || query->rank != 4 || key->rank != 4 ||
      value->rank != 4)
    return unknown;
  double queries = query->sizes[length_axis], keys = key->sizes[length_axis],
         rows = query->elements / query->sizes[3], result = rows * value->sizes[3];
  double causal = operands_setting(operands, "is_causal", 0,
                                   operands_setting(operands, "custom_mask_type", 0, NAN));
  double seen = causal > 0 ? keys - (fmin(queries, keys) - 1) / 2 : causal == 0 ? keys : NAN;
  return (struct work){2 * rows * seen *
                           (query_products * query->sizes[3] + value_products * value->sizes[3]),
                       operand_bytes(query) + operand_bytes(key) + operand_bytes(value) +
                           result * query->number_bytes,
                       result, query};
}

struct work formula_attention(const struct operands *operands, struct formula_terms terms) {
  return attention(operands, operands->of, terms.number, 1, 1);
}

// It computes the scores again, and moves a gradient for each tensor of the forward pass.
struct work formula_attention_backward(const struct operands *operands,
                                       struct formula_terms terms) {
  struct work work = attention(operands, operands->of + 1, terms.number, 3, 2);
  work.bytes *= 2;
  return work;
}

// The inputs are broadcast against each other. A single number does not widen the result's type.
struct work formula_elementwise(const struct operands *operands, struct formula_terms terms) {
  size_t count = terms.number < operands->count ? terms.number : operands->count;
  const struct operand *widest = operands->of;
  double result = 1;
  for (const struct operand *input = operands->of; input < operands->of + count; input++)
    if (input->rank &&
        (!widest->rank || input->is_float > widest->is_float ||
         (input->is_float == widest->is_float && input->number_bytes > widest->number_bytes)))
      widest = input;
  for (size_t axis = 1; axis <= MAX_RANK; axis++) {
    double size = 1;
    for (size_t i = 0; i < count && size == 1; i++)
      size = operand_size_from_end(&operands->of[i], axis);
    result *= size;
  }
  return (struct work){terms.flops_each * result,
                       bytes_of_first(operands, count) + result * widest->number_bytes, result,
                       widest};
}

struct work formula_comparison(const struct operands *operands, struct formula_terms terms) {
  struct work work = formula_elementwise(operands, terms);
  work.bytes -= work.result_elements * (work.main->number_bytes - 1);
  return work;
}

// The inputs are lists of equal length, one after another. A long list is one flat tensor.
struct work formula_for_each(const struct operands *operands, struct formula_terms terms) {
  double elements = 0, tensors = 0;
  for (size_t i = 0; i < operands->count; i++)
    if (operands->of[i].rank) elements += operands->of[i].elements, tensors++;
  double result = elements / fmin((double)terms.number, tensors);
  return (struct work){terms.flops_each * result, (elements + result) * operands->of->number_bytes,
                       result, operands->of};
}

struct work formula_passes(const struct operands *operands, struct formula_terms terms) {
  const struct operand *largest = operands->of;
  for (size_t i = 1; i < operands->count; i++)
    if (operands->of[i].elements > largest->elements) largest = &operands->of[i];
  return (struct work){terms.flops_each * largest->elements,
                       (double)terms.number * operand_bytes(largest), largest->elements, largest};
}

struct work formula_pooling(const struct operands *operands, struct formula_terms terms) {
  const struct operand *image = operands->of;
  double result = image->elements, window = 1;
  for (size_t axis = 0; axis < 2; axis++) {
    double length = operand_size_from_end(image, 2 - axis),
           size = operands_setting(operands, "kernel_size", axis, NAN);
    result *= positions(operands, axis, length, size, size) / length;
    window *= size;
  }
  return (struct work){result * window,
                       operand_bytes(image) + result * (image->number_bytes + (double)terms.number),
                       result, image};
}

struct work formula_all_inputs(const struct operands *operands, struct formula_terms terms) {
  return (struct work){terms.flops_each * operands->of->elements,
                       (double)terms.number * bytes_of_first(operands, MAX_OPERANDS),
                       operands->of->elements, operands->of};
}

// It also writes a byte of mask for each element.
struct work formula_dropout(const struct operands *operands, struct formula_terms) {
  struct work work = formula_elementwise(operands, (struct formula_terms){1, 1});
  work.bytes += work.result_elements;
  return work;
}

struct work formula_copy(const struct operands *operands, struct formula_terms) {
  return (struct work){0, bytes_of_first(operands, 2), operands->of->elements, operands->of};
}

// Only the elements that the indices select are read from the source.
static struct work gathering(const struct operand *source, double result) {
  return (struct work){0, operand_bytes(source + 1) + 2 * result * source->number_bytes, result,
                       source};
}

struct work formula_select_rows(const struct operands *operands, struct formula_terms) {
  const struct operand *source = operands->of;
  double axis = operands_setting(operands, "dim", 0, NAN);
  if (axis < 0) axis += (double)source->rank;
  if (operands->count < 2 || !(axis >= 0 && axis < (double)source->rank)) return unknown;
  return gathering(source, source[1].elements * source->elements / source->sizes[(size_t)axis]);
}

struct work formula_gather(const struct operands *operands, struct formula_terms) {
  return operands->count < 2 ? unknown : gathering(operands->of, operands->of[1].elements);
}
