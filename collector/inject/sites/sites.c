// Chooses among the sources of stacks and operators, and switches the observers with the windows.
#include "collector/inject/sites/sites.h"

#include "collector/inject/sites/triton_arguments.h"

#define SEARCH_EVERY (20 * MILLISECOND)
// The stack of a thread that waits for another is read again after this long. Launches come in long
// series from one line, whereas two copies in a row are often for different lines.
#define STACK_LIFETIME_FOR_LAUNCH (10 * MILLISECOND)
#define STACK_LIFETIME_FOR_COPY MILLISECOND

enum { HISTORY_BITS = 16 };

static thread_local struct {
  uint64_t history;   // has a few bits from each of its latest launches
  bool holds_sampler; // the sampler rests while this thread is in its call
  uint64_t waiting_stack;
  int64_t waiting_stack_read_ns; // on the steady clock
} thread;

void sites_link(struct sites *sites, struct connection *connection, struct capture_window *window) {
  sites->described.connection = sites->sampler.described.connection = connection;
  sites->torch.described = sites->cublas.described = sites->xla.described = &sites->described;
  sites->torch.stacks = sites->sampler.stacks = &sites->python;
  sites->sampler.window = window;
  pthread_mutex_init(&sites->sampler.lock, nullptr);
  pthread_mutex_init(&sites->xla.lock, nullptr);
}

// PyTorch's operators say more than cuBLAS does, so one observer is enough.
static void search_for_observer(struct sites *sites) {
  if (atomic_flag_test_and_set(&sites->switching)) return;
  if (!sites->has_observer && deadline_passed(sites->next_search)) {
    sites->next_search = deadline_after(SEARCH_EVERY);
    if (torch_observer_attach(&sites->torch) || cublas_log_attach(&sites->cublas)) {
      cublas_log_switch(&sites->cublas, true);
      operator_windows_set(&sites->windows, true);
      sites->has_observer = true;
    }
  }
  atomic_flag_clear(&sites->switching);
}

static void switch_observers(struct sites *sites, bool on) {
  if (!sites->has_observer || sites->windows.is_open == on ||
      atomic_flag_test_and_set(&sites->switching))
    return;
  on &= sites->enabled;
  torch_observer_switch(&sites->torch, on);
  cublas_log_switch(&sites->cublas, on);
  operator_windows_set(&sites->windows, on);
  atomic_flag_clear(&sites->switching);
}

void sites_start(struct sites *sites) {
  struct error error;
  sites->is_python = python_is_running();
  if (sites->is_python && !python_find(&sites->python.python, &error)) {
    connection_note(sites->described.connection, NOTE_OTHER,
                    "Source lines are missing, because %s.", error.text);
    return;
  }
  sites->python.enabled = sites->is_python;
  sites->enabled = true;
  if (sites->is_python) host_sampler_start(&sites->sampler);
  search_for_observer(sites);
}

void sites_stop(struct sites *sites, bool exiting) {
  if (!atomic_exchange(&sites->enabled, false)) return;
  host_sampler_stop(&sites->sampler);
  // The flag is never cleared again, so nothing is switched from now on.
  struct deadline deadline = deadline_after(SECOND);
  bool is_taken;
  while ((is_taken = atomic_flag_test_and_set(&sites->switching)) && !exiting &&
         !deadline_passed(deadline))
    clock_sleep(MILLISECOND);
  if (is_taken || exiting) return;
  torch_observer_detach(&sites->torch);
  cublas_log_switch(&sites->cublas, false);
}

// A thread with no Python frames works on behalf of the Python thread that is waiting for it.
static uint64_t waiting_stack(struct sites *sites, enum call_role role) {
  int64_t now_ns = clock_steady_ns();
  if (now_ns - thread.waiting_stack_read_ns >
      (role == CALL_COPY ? STACK_LIFETIME_FOR_COPY : STACK_LIFETIME_FOR_LAUNCH)) {
    thread.waiting_stack =
        python_stack_other(&sites->python, &sites->described, sites->sampler.thread_state);
    thread.waiting_stack_read_ns = now_ns;
  }
  return thread.waiting_stack;
}

// The Python frames inside an autograd node, as of a custom backward function or a recomputation,
// go on top of the node's forward stack.
static struct site_key python_site(struct sites *sites, enum call_role role) {
  struct running_node node = autograd_current_node();
  if (node.record && node.stack)
    return (struct site_key){
        python_stack_own(&sites->python, &sites->described, node.stack, node.top_frame),
        .backward = true};
  uint64_t stack = python_stack_own(&sites->python, &sites->described, 0, nullptr);
  if (stack && role <= CALL_COPY) host_sampler_follow(&sites->sampler);
  if (!stack && node.stack) return (struct site_key){node.stack, .backward = true};
  return (struct site_key){stack, .backward = node.record != nullptr};
}

static void note_failure(struct sites *sites) {
  bool is_full = key_table_is_full(&sites->described.keys);
  if ((is_full || (sites->is_python && !sites->python.enabled)) &&
      !atomic_flag_test_and_set(&sites->noted_failure))
    connection_note(sites->described.connection, NOTE_OTHER,
                    "Some source lines are missing, because %s.",
                    is_full ? "the program has too many different stacks and operators"
                            : "the frames of its Python do not have the expected layout");
}

static void find_operator(struct sites *sites, const struct site_call *call,
                          struct site_key *site) {
  uint64_t place = site->stack + (uint64_t)site->backward + site->operator_key,
           config = frame_key(place, call->config);
  struct launch_likeness launch = {frame_key(place, (uintptr_t)call->function), config,
                                   frame_key(config, thread.history)};
  thread.history = thread.history << HISTORY_BITS | config >> (64 - HISTORY_BITS);
  struct observed_operator observed = cublas_log_take();
  if (!observed.key) observed = torch_observer_operator(&sites->torch);
  if (!observed.key && operator_windows_is_new(&sites->windows, launch)) {
    search_for_observer(sites);
    if (sites->torch.is_attached)
      observed = triton_arguments_find(&sites->python, &sites->torch.tensors, &sites->described,
                                       call->symbol);
  }
  struct site_key from_xla = *site;
  operator_windows_see(&sites->windows, launch, observed, site);
  if (!site->operator_key) *site = from_xla;
  switch_observers(sites, call->capturing || operator_windows_wanted(&sites->windows));
}

struct site_key sites_enter_call(struct sites *sites, const struct site_call *call) {
  if (!sites->enabled) return (struct site_key){};
  struct site_key site =
      sites->is_python
          ? python_site(sites, call->role)
          : (struct site_key){native_stack_own(&sites->native, &sites->described, sites->calls++)};
  if (call->role <= CALL_COPY) torch_observer_see_launch(&sites->torch, site);
  struct site_key from_xla = xla_ranges_site();
  from_xla.stack = from_xla.stack ?: site.stack;
  if (from_xla.operator_key) site = from_xla;
  if (!site.stack && call->role <= CALL_COPY) site.stack = waiting_stack(sites, call->role);
  if (!site.stack) note_failure(sites);
  if (call->function) find_operator(sites, call, &site);
  thread.holds_sampler = call->role == CALL_LAUNCH || connection_thread() == sites->sampler.thread;
  if (thread.holds_sampler)
    atomic_store_explicit(&sites->sampler.left_cuda_ns, INT64_MAX, memory_order_relaxed);
  return site;
}

void sites_leave_call(struct sites *sites, int64_t now_ns) {
  if (thread.holds_sampler)
    atomic_store_explicit(&sites->sampler.left_cuda_ns, now_ns, memory_order_relaxed);
  thread.holds_sampler = false;
}

void sites_begin_capture(struct sites *sites) {
  if (sites->enabled) search_for_observer(sites), switch_observers(sites, true);
}

void sites_skip_launch(struct sites *sites) {
  cublas_log_take();
  switch_observers(sites, false);
}
