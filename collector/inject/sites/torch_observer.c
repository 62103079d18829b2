// The callbacks copy what they need at once, since an operator's inputs are valid only as it
// starts.
#include "collector/inject/sites/torch_observer.h"

#include "collector/inject/stacks/foreign_memory.h"
#include "schema/tensor_types.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { SCOPE_OPERATOR, SCOPE_BACKWARD_NODE, SCOPE_COUNT = 10 };
// Where a RecordFunction may have its inputs, and where two other members lie from there.
enum { FIRST_OFFSET = 120, LAST_OFFSET = 280, SEQUENCE = -8, COUNT = 8, FORWARD_THREAD = 96 };
enum { MOST_SEARCHES = 2000, DEEPEST_NESTING = 8, NEARBY_BYTES = 1 << 16 };

// An at::RecordFunctionCallback. The start callback returns a unique_ptr, which on x86-64 is
// written through a hidden first argument. The zeroes at the end are for members that a later
// release adds.
struct callback {
  void **(*start)(void **result, const char *record);
  void (*end)(const char *record, void *context);
  double probability;
  bool scopes[SCOPE_COUNT], needs_inputs, reserve[64];
};

static struct {
  uint64_t (*add_callback)(struct callback callback);
  void (*disable)(uint64_t handle), (*enable)(uint64_t handle);
  const char *(*name)(const char *record);
  size_t (*input_count)(const char *record);
  uint64_t (*thread)(void);
  int64_t (*next_sequence)(void);
  uint64_t operator_handle, node_handle;
} functions;

// PyTorch passes no user pointer to its callbacks, so they find their state here.
static struct torch_observer *_Atomic attached;

// The operators that are open on this thread. Only the innermost ones are kept.
static thread_local struct {
  size_t depth;
  struct open_operator {
    const char *record, *name;
    uint64_t epoch;
    struct shapes shapes;
  } open[DEEPEST_NESTING];
} thread;

static void stand_aside(struct torch_observer *observer, const char *cause) {
  connection_note(observer->described->connection, NOTE_OTHER,
                  "PyTorch's operators and shapes are missing, and its backward pass is under the "
                  "line that started it, because %s.",
                  cause);
}

// The inputs are an array on the caller's stack. Their address comes after the sequence number, and
// before their count.
static size_t find_inputs(struct torch_observer *observer, const char *record) {
  char copy[LAST_OFFSET + 2 * COUNT];
  int64_t count = (int64_t)functions.input_count(record);
  if (count < 2 || observer->failed_searches > MOST_SEARCHES) return 0;
  size_t found = 0, matches = 0;
  bool is_readable = safe_read(copy, record, sizeof copy);
  for (size_t offset = FIRST_OFFSET; is_readable && offset <= LAST_OFFSET;
       offset += sizeof(int64_t)) {
    int64_t sequence = int64_at(copy + SEQUENCE + offset, 0);
    if (int64_at(copy, offset + COUNT) == count &&
        (sequence == -1 || sequence == functions.next_sequence()) &&
        (uintptr_t)pointer_at(copy, offset) - (uintptr_t)__builtin_frame_address(0) < NEARBY_BYTES)
      found = offset, matches++;
  }
  if (matches == 1) {
    observer->inputs_offset = found;
    return found;
  }
  if (observer->failed_searches++ == MOST_SEARCHES)
    stand_aside(observer, "the layout of its RecordFunction is not the expected one");
  return 0;
}

static void **start_operator(void **result, const char *record) {
  struct torch_observer *observer = attached;
  *result = nullptr;
  if (connection_is_inherited(observer->described->connection)) return result;
  size_t offset = observer->inputs_offset ?: find_inputs(observer, record);
  if (!offset) return result;
  int64_t sequence = int64_at(record + offset + SEQUENCE, 0);
  if (sequence >= 0 && !autograd_current_node().record)
    autograd_see_operator(sequence,
                          python_stack_own(observer->stacks, observer->described, 0, nullptr));
  const char *name = functions.name(record);
  if (!is_operator_name(name)) return result;
  struct open_operator *open = &thread.open[thread.depth++ % DEEPEST_NESTING];
  open->record = record, open->name = name, open->epoch = observer->epoch, open->shapes.count = 0;
  const struct torch_value *arguments = (const void *)pointer_at(record, offset);
  size_t count = (size_t)int64_at(record, offset + COUNT);
  torch_tensors_add_values(&observer->tensors, arguments, count, &open->shapes);
  torch_tensors_set_settings(&observer->tensors, name, arguments, count, &open->shapes);
  return result;
}

// An entry is cleared as it ends, because in a deep nest it may have taken an outer one's place.
static void end_operator(const char *record, void *) {
  struct open_operator *open = &thread.open[(thread.depth - 1) % DEEPEST_NESTING];
  if (!thread.depth || (open->record && open->record != record)) return;
  open->record = nullptr;
  thread.depth--;
}

static void **start_node(void **result, const char *record) {
  struct torch_observer *observer = attached;
  const char *inputs = record + observer->inputs_offset;
  *result = nullptr;
  if (inputs != record)
    autograd_begin_node(&observer->autograd,
                        (struct node_number){(uint64_t)int64_at(inputs, FORWARD_THREAD),
                                             int64_at(inputs + SEQUENCE, 0)},
                        record, python_stack_top(observer->stacks));
  return result;
}

static void end_node(const char *record, void *) { autograd_end_node(record); }

// Returns why PyTorch cannot be observed, or nullptr.
static const char *bind_functions(void *torch) {
  const struct {
    void *pointer;
    const char *symbol;
  } wanted[] = {{&functions.add_callback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"},
                {&functions.disable, "_ZN2at15disableCallbackEm"},
                {&functions.enable, "_ZN2at16reenableCallbackEm"},
                {&functions.name, "_ZNK2at14RecordFunction4nameEv"},
                {&functions.input_count, "_ZNK2at14RecordFunction10num_inputsEv"},
                {&functions.thread, "_ZN2at14RecordFunction15currentThreadIdEv"},
                {&functions.next_sequence, "_ZN2at15sequence_number4peekEv"}};
  for (size_t i = 0; i < COUNT_OF(wanted); i++)
    if (!(*(void **)wanted[i].pointer = dlsym(torch, wanted[i].symbol)))
      return "it lacks a function that PyTorch 2.5 has";
  // The top byte is the major version. Releases before 2.9 may lack the function.
  uint64_t (*version)(void) = (uint64_t (*)(void))dlsym(torch, "aoti_torch_abi_version");
  if (version && version() >> 56 > 2) return "only PyTorch 2 is known";
#ifdef __x86_64__
  return nullptr;
#else
  return "its callbacks are known only on x86-64";
#endif
}

static void stop_at_exit(void) { attached->stopped = true; }

bool torch_observer_attach(struct torch_observer *observer) {
  void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!torch) return false;
  const char *obstacle = bind_functions(torch);
  if (obstacle) return stand_aside(observer, obstacle), true;
  attached = observer;
  functions.node_handle = functions.add_callback(
      (struct callback){start_node, end_node, 1, {[SCOPE_BACKWARD_NODE] = true}});
  functions.operator_handle = functions.add_callback(
      (struct callback){start_operator, end_operator, 1, {[SCOPE_OPERATOR] = true}, true});
  observer->epoch = 1;
  observer->is_attached = true;
  // Exit handlers run in reverse, so this one comes before PyTorch's list of callbacks is
  // destroyed.
  atexit(stop_at_exit);
  return true;
}

// The epoch is odd only while no operator can start unseen. So an operator of the current epoch
// that is innermost here is really the innermost.
void torch_observer_switch(struct torch_observer *observer, bool on) {
  if (!observer->is_attached || observer->stopped || (observer->epoch & 1) == on) return;
  if (on) functions.enable(functions.operator_handle);
  observer->epoch++;
  if (!on) functions.disable(functions.operator_handle);
}

void torch_observer_detach(struct torch_observer *observer) {
  torch_observer_switch(observer, false);
  if (observer->is_attached && !observer->stopped) functions.disable(functions.node_handle);
  observer->stopped = true;
}

void torch_observer_see_launch(struct torch_observer *observer, struct site_key site) {
  if (observer->is_attached)
    autograd_see_launch(&observer->autograd,
                        (struct node_number){functions.thread(), functions.next_sequence()},
                        site.stack, site.backward);
}

struct observed_operator torch_observer_operator(struct torch_observer *observer) {
  const struct open_operator *open = &thread.open[(thread.depth - 1) % DEEPEST_NESTING];
  if (!thread.depth || !open->record || open->epoch != observer->epoch || !(open->epoch & 1))
    return (struct observed_operator){};
  char text[MAX_SHAPES_BYTES];
  return described_operator(observer->described, open->name, shapes_text(&open->shapes, text));
}
