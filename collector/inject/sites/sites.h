// Finds the site of each CUDA call: the host stack that it comes from, and the operator that it
// serves.
#ifndef COLLECTOR_INJECT_SITES_SITES_H
#define COLLECTOR_INJECT_SITES_SITES_H

#include "collector/inject/sites/cublas_log.h"
#include "collector/inject/sites/operator_windows.h"
#include "collector/inject/sites/torch_observer.h"
#include "collector/inject/sites/xla_ranges.h"
#include "collector/inject/stacks/host_sampler.h"
#include "collector/inject/stacks/native_stack.h"

// All zeroes is a valid start, in which no site is found.
struct sites {
  atomic_bool enabled;
  bool is_python;
  _Atomic int64_t calls;
  atomic_flag noted_failure;

  atomic_flag switching; // guards this group, and the switching of the observers
  atomic_bool has_observer;
  struct deadline next_search; // for PyTorch or cuBLASLt, which may be loaded at any time

  struct described described;
  struct python_stacks python;
  struct native_stacks native;
  struct host_sampler sampler;
  struct torch_observer torch;
  struct cublas_log cublas;
  struct xla_ranges xla;
  struct operator_windows windows;
};

// A driver call, as far as its site is concerned.
struct site_call {
  enum call_role role;
  bool capturing;       // a stream is being captured into a graph
  const void *function; // of a kernel's launch; otherwise nullptr
  uint64_t config;      // a hash of that function and its exact launch config
  const char *symbol;   // that function's name, or nullptr
};

// Call this first. XLA may open ranges before CUDA starts.
void sites_link(struct sites *sites, struct connection *connection, struct capture_window *window);
// Call from the program's thread, when CUDA starts.
void sites_start(struct sites *sites);
// Turns every observer off. The program's libraries are left alone if it is `exiting`.
void sites_stop(struct sites *sites, bool exiting);

// These bracket a call that is traced or captured. They may use the dynamic loader, so the thread
// must not be blocking others.
struct site_key sites_enter_call(struct sites *sites, const struct site_call *call);
void sites_leave_call(struct sites *sites, int64_t now_ns);
// Call when a capture begins, and for each launch that is neither traced nor captured.
void sites_begin_capture(struct sites *sites);
void sites_skip_launch(struct sites *sites);

#endif
