// These names are the same in PyTorch 2.5 to 2.14. `make test-python` checks them there.
#include "analyzer/sites/framework_code.h"

#include <string.h>

static const struct {
  enum framework_code code;
  const char *file, *function; // the start of the one, and a part of the other
} rows[] = {
    {WITHIN_PYTORCH, "torch/", ""},
    {WITHIN_JAX, "jax/", ""},
    {WITHIN_JAX, "flax/", ""},
    {WITHIN_OPTIMIZER, "torch/optim/", "_tensor_"},
    {WITHIN_OPTIMIZER, "torch/optim/", "_fused_"},
    {WITHIN_UNFUSED_ADAM, "torch/optim/adam", "_tensor_"},
    {WITHIN_LOADING_BATCH, "torch/utils/data/_utils/fetch.py", ""},
    {WITHIN_AWAITING_BATCH, "torch/utils/data/dataloader.py", "_get_data"},
    {WITHIN_MANAGING_WORKERS, "torch/utils/data/dataloader.py", "_get_iterator"},
    {WITHIN_MANAGING_WORKERS, "torch/utils/data/dataloader.py", "_shutdown_workers"},
    {WITHIN_COMPILING, "torch/_dynamo/convert_frame.py", "_compile"},
    {WITHIN_COMPILING, "jax/_src/compiler.py", ""},
    {WITHIN_COMPILING, "jax/_src/interpreters/mlir.py", ""},
    {WITHIN_COMPILING, "jax/_src/interpreters/partial_eval.py", ""},
    {WITHIN_COMPILING, "cupy/cuda/compiler.py", ""},
};

unsigned framework_code_of(const struct tables *tables, const struct frame *frame) {
  if (frame->kind != CODE_FRAMEWORK) return 0;
  const char *file = tables_string(tables, frame->file),
             *function = tables_string(tables, frame->function);
  unsigned found = 0;
  for (size_t i = 0; i < COUNT_OF(rows); i++)
    if (!strncmp(file, rows[i].file, strlen(rows[i].file)) && strstr(function, rows[i].function))
      found |= rows[i].code;
  return found;
}
