// Simulates a program of one thread and one stream under the real scheduler, in simulated time.
// The costs are those measured on an H100. It aborts if both samplers are ever enabled at once.
#ifndef TESTS_SUPPORT_SIMULATION_RUN_H
#define TESTS_SUPPORT_SIMULATION_RUN_H

#include "collector/scheduler/scheduler.h"

// Each kernel fills the GPU.
struct simulated_kernel {
  int function; // below 64
  int64_t duration_ns;
};

// All zeroes is an empty program.
struct simulated_program {
  ARRAY(struct program_step {
    struct simulated_kernel kernel; // with no duration, the step is a sync and then host work
    int64_t host_ns;
  })
  steps;
  size_t measured_from; // the first step whose holds count in `measured_held_ns`
};

void program_add_launch(struct simulated_program *program, struct simulated_kernel kernel);
void program_add_loop(struct simulated_program *program, const struct simulated_kernel *kernels,
                      int count, int rounds, bool syncs_each_round);
void program_add_host_work(struct simulated_program *program, int64_t length_ns);

struct outcome {
  // Of all kernel time, the share in kernels that the bursts saw well enough for a verdict. Of the
  // time of kernels launched ten times or more, the share in those with 25 PC samples.
  double verdict_share, stalls_share;
  int64_t own_ns, added_ns; // the program's time without the collector, and what that adds
  int64_t measured_held_ns;
  int pc_slots;
};

// Frees the program.
struct outcome simulate_run(struct simulated_program *program);

#endif
