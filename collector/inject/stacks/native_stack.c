// Frames are described as a binary and an address in it. gpucollect finds their names and lines.
#include "collector/inject/stacks/native_stack.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <unwind.h>

enum { MAX_FRAMES = 96, FREE_UNWINDS = 4000, CALLS_FOR_EACH_UNWIND = 200 };
// A stack's key is odd. A step of a path is even: twice the words to the next return address.
enum { IS_KEY = 1 };

// The bounds of the calling thread's stack, or nullptr until they are known.
static thread_local const uintptr_t *stack_start, *stack_end;

struct unwinding {
  const uintptr_t *origin; // a place in the frame of native_stack_own
  size_t count;
  uintptr_t addresses[MAX_FRAMES];
  const uintptr_t *places[MAX_FRAMES]; // where each return address lies, or nullptr
};

static bool is_on_thread_stack(const uintptr_t *place) {
  pthread_attr_t attributes;
  if (!stack_end && !pthread_getattr_np(pthread_self(), &attributes)) {
    void *start = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
    // NOLINTNEXTLINE(bugprone-sizeof-expression, cert-arr39-c): `size` is in bytes.
    stack_start = start, stack_end = stack_start + size / sizeof *stack_end;
  }
  return place >= stack_start && place < stack_end;
}

// A return address lies in the callee's frame, which ends where its caller's stack pointer was.
[[gnu::no_sanitize("address", "thread")]] static _Unwind_Reason_Code
add_frame(struct _Unwind_Context *context, void *argument) {
  struct unwinding *unwinding = argument;
  uintptr_t address = _Unwind_GetIP(context);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
  const uintptr_t *place = (const uintptr_t *)_Unwind_GetCFA(context) - 1;
  const uintptr_t *lowest =
      unwinding->count ? unwinding->places[unwinding->count - 1] : unwinding->origin;
  if (!address || (!unwinding->count && place <= lowest)) return _URC_NO_REASON;
  bool searches = lowest && is_on_thread_stack(lowest) && is_on_thread_stack(place);
  while (searches && place > lowest && *place != address) place--;
  unwinding->places[unwinding->count] = searches && place > lowest ? place : nullptr;
  unwinding->addresses[unwinding->count++] = address;
  return unwinding->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// A return address follows its call, and may be on the next line already.
static bool describe(struct described *described, struct frame_message message, uintptr_t address) {
  Dl_info symbol;
  struct link_map *binary = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): as above.
  bool found = dladdr1((void *)address, &symbol, (void **)&binary, RTLD_DL_LINKMAP) && binary;
  char *path =
      found ? realpath(*binary->l_name ? binary->l_name : "/proc/self/exe", nullptr) : nullptr;
  message.line = found ? (int64_t)(address - 1 - binary->l_addr) : 0;
  bool added = described_add_frame(described, message, path ?: "", nullptr);
  free(path);
  return added;
}

static void remember_path(struct native_stacks *stacks, const struct unwinding *unwinding,
                          uint64_t key) {
  if (!unwinding->count || !unwinding->places[unwinding->count - 1]) return;
  const uintptr_t *place = unwinding->origin;
  uint64_t path = 1;
  for (size_t i = 0; i < unwinding->count; place = unwinding->places[i++]) {
    key_table_set(&stacks->paths, path, 2 * (uint64_t)(unwinding->places[i] - place));
    path = frame_key(path, unwinding->addresses[i]);
  }
  key_table_set(&stacks->paths, path, key);
}

[[gnu::noinline]] static uint64_t unwind(struct native_stacks *stacks, struct described *described,
                                         const uintptr_t *origin) {
  struct unwinding unwinding = {origin};
  _Unwind_Backtrace(add_frame, &unwinding);
  uint64_t key = 0;
  for (size_t i = unwinding.count; i--;) {
    struct frame_message message = {frame_key(key, unwinding.addresses[i]), key};
    if (!described_has(described, key = message.key) &&
        !describe(described, message, unwinding.addresses[i]))
      return 0;
  }
  remember_path(stacks, &unwinding, key);
  return key;
}

// Each word is read only if all those before it were the expected return addresses. A frame whose
// size varies then leads to some other word, and so to unwinding again.
[[gnu::noinline, gnu::no_sanitize("address", "thread")]] uint64_t
native_stack_own(struct native_stacks *stacks, struct described *described, int64_t calls) {
  const uintptr_t *origin = __builtin_frame_address(0), *place = origin;
  uint64_t path = 1, step = is_on_thread_stack(origin) ? key_table_get(&stacks->paths, path) : 0;
  for (; step && !(step & IS_KEY) && step / 2 < (uint64_t)(stack_end - place);
       step = key_table_get(&stacks->paths, path))
    path = frame_key(path, *(place += step / 2));
  if (step & IS_KEY) return step;
  if (stacks->unwinds > FREE_UNWINDS + calls / CALLS_FOR_EACH_UNWIND) return 0;
  stacks->unwinds++;
  // Without the barrier this would be a tail call, and `origin` would lie in the frame of `unwind`.
  uint64_t key = unwind(stacks, described, origin);
  __asm__ volatile("");
  return key;
}
