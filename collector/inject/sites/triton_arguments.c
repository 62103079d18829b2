// The launcher has the kernel's arguments in a tuple. Every read here is a safe one.
#include "collector/inject/sites/triton_arguments.h"

#include "collector/inject/stacks/foreign_memory.h"

enum { FRAMES_TO_SEARCH = 3, LOCALS_TO_SEARCH = 12, MOST_ARGUMENTS = 64, REFERENCE_TAG_BITS = 7 };

// A torch.Tensor has its TensorImpl in its first or its second word, depending on the release.
static void add_tensors(const struct python *python, struct torch_tensors *tensors,
                        const char *tuple, struct shapes *shapes) {
  long header = (long)python->header_bytes, word = sizeof(void *);
  long count = (long)MIN((uintptr_t)safe_pointer(tuple, header), MOST_ARGUMENTS);
  for (long i = 0; i < count; i++) {
    const char *item = safe_pointer(tuple, (long)python->layout->tuple_items + i * word);
    if (!torch_tensors_add_object(tensors, safe_pointer(item, header), shapes))
      torch_tensors_add_object(tensors, safe_pointer(item, header + word), shapes);
  }
}

static void search(const struct python *python, struct torch_tensors *tensors,
                   const struct python_frame *frame, struct shapes *shapes) {
  char path[MAX_UTF8_BYTES];
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no more frames are listed than fit.
  if (!python_text(python, safe_pointer(frame->code, (long)python->layout->code.file), path) ||
      !(strstr(path, "/triton/") || strstr(path, "/_inductor/runtime/")))
    return;
  for (size_t i = 0; i < LOCALS_TO_SEARCH && !shapes->count; i++) {
    const char *local =
        safe_pointer(frame->address, (long)(python->layout->frame.locals + i * sizeof local));
    if (local &&
        python_has_type(python, local -= (uintptr_t)local & REFERENCE_TAG_BITS, python->tuple_type))
      add_tensors(python, tensors, local, shapes);
  }
}

struct observed_operator triton_arguments_find(struct python_stacks *stacks,
                                               struct torch_tensors *tensors,
                                               struct described *described, const char *kernel) {
  struct python_frame frames[FRAMES_TO_SEARCH];
  struct shapes shapes = {};
  size_t count = python_stack_frames(stacks, frames, COUNT_OF(frames));
  for (size_t i = 0; i < count && !shapes.count; i++)
    search(&stacks->python, tensors, &frames[i], &shapes);
  char text[MAX_SHAPES_BYTES];
  return shapes.count && kernel ? described_operator(described, kernel, shapes_text(&shapes, text))
                                : (struct observed_operator){};
}
