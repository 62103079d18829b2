// Tests the scheduler's transitions one by one, and then whole runs of simulated programs.
#include "collector/scheduler/policy.h"
#include "tests/support/simulation/run.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

enum { PROCESS = 7, OTHER_PROCESS = 8, SEEDS = 150 };

#define TICK(answer, ...)                                                                          \
  {                                                                                                \
    ON_TICK, .tick = { LOCK_##answer, __VA_ARGS__ }                                                \
  }
#define SAMPLER(state)                                                                             \
  {                                                                                                \
    ON_SAMPLER, .sampler.report = {                                                                \
      {PM_SAMPLER_##state, .interval_ns = 50 * MICROSECOND, .end_ns = 2 * SECOND},                 \
      .has_sampled = true                                                                          \
    }                                                                                              \
  }
#define REQUEST(process, why, wanted, ...)                                                         \
  {                                                                                                \
    ON_REQUEST, process, .request = { {.reason = HOLD_##why, __VA_ARGS__}, COMMAND_##wanted }      \
  }
#define RESUME(...)                                                                                \
  {                                                                                                \
    ON_RESUME, PROCESS, .resume = { __VA_ARGS__ }                                                  \
  }

struct transition {
  struct scheduler_event event;
  enum gpu_state state;      // after the event
  enum command_kind command; // that is sent, or COMMAND_NONE
};

static void check(const struct transition *steps, size_t count) {
  struct scheduler scheduler = scheduler_new(RUN_FOR_BOTH, SECOND);
  for (size_t i = 0; i < count; i++) {
    struct actions actions = scheduler_step(&scheduler, &steps[i].event, SECOND + (int64_t)i);
    int64_t command = actions.send == SEND_COMMAND ? actions.command.kind : COMMAND_NONE;
    if (scheduler.state != steps[i].state || command != steps[i].command)
      fail_msg("step %zu gives state %d and command %" PRId64, i, scheduler.state, command);
  }
  scheduler_free(&scheduler);
}

static void a_first_launch_waits_for_the_lock_and_a_burst(void **state) {
  const struct transition steps[] = {
      {REQUEST(PROCESS, FIRST_LAUNCH, GO, .drained = true), GPU_IDLE, COMMAND_NONE},
      {TICK(UNASKED), GPU_IDLE, COMMAND_NONE},
      {TICK(REFUSED), GPU_IDLE, COMMAND_NONE},
      {TICK(USABLE), GPU_PM_SAMPLING, COMMAND_NONE},
      {SAMPLER(SAMPLING), GPU_PM_SAMPLING, COMMAND_NONE},
      {TICK(USABLE), GPU_PM_SAMPLING, COMMAND_GO},
      {RESUME(0), GPU_PM_SAMPLING, COMMAND_NONE},
      {SAMPLER(READY), GPU_PM_SAMPLING, COMMAND_NONE},
      {TICK(UNASKED, .lock_is_due = true), GPU_PM_RELEASING, COMMAND_NONE},
      {SAMPLER(OFF), GPU_IDLE, COMMAND_NONE}};
  check(steps, COUNT_OF(steps));
}

static void pc_sampling_starts_only_when_drained_and_pm_sampling_is_off(void **state) {
  const struct transition steps[] = {
      {{ON_NEW_CONTEXT}, GPU_IDLE, COMMAND_NONE},
      {TICK(USABLE), GPU_PM_SAMPLING, COMMAND_NONE},
      {SAMPLER(READY), GPU_PM_SAMPLING, COMMAND_NONE},
      {REQUEST(PROCESS, FIRST_GRAPH_LAUNCH, GO, 0), GPU_PM_SAMPLING, COMMAND_NONE},
      {TICK(USABLE), GPU_PM_SAMPLING, COMMAND_DRAIN},
      {REQUEST(PROCESS, FIRST_GRAPH_LAUNCH, GO, .drained = true), GPU_PM_SAMPLING, COMMAND_NONE},
      {TICK(USABLE), GPU_PM_RELEASING, COMMAND_NONE},
      {TICK(USABLE), GPU_PM_RELEASING, COMMAND_NONE},
      {SAMPLER(OFF), GPU_IDLE, COMMAND_NONE},
      {TICK(USABLE), GPU_PC_SAMPLING, COMMAND_START_PC_SAMPLING},
      {RESUME(.pc_sampling_running = true), GPU_PC_SAMPLING, COMMAND_NONE},
      // Another process gets no burst meanwhile, and the owner's death frees the hardware.
      {REQUEST(OTHER_PROCESS, FIRST_LAUNCH, GO, .drained = true), GPU_PC_SAMPLING, COMMAND_NONE},
      {TICK(USABLE), GPU_PC_SAMPLING, COMMAND_GO},
      {{ON_PROCESS_GONE, PROCESS}, GPU_IDLE, COMMAND_NONE}};
  check(steps, COUNT_OF(steps));
}

static void a_replay_has_the_hardware_until_it_resumes(void **state) {
  const struct transition steps[] = {
      {REQUEST(PROCESS, SECOND_LAUNCH, REPLAY, 0), GPU_IDLE, COMMAND_NONE},
      {TICK(USABLE), GPU_IDLE, COMMAND_DRAIN},
      {REQUEST(PROCESS, SECOND_LAUNCH, REPLAY, .drained = true), GPU_IDLE, COMMAND_NONE},
      {TICK(USABLE), GPU_REPLAY, COMMAND_REPLAY},
      {REQUEST(OTHER_PROCESS, SECOND_LAUNCH, REPLAY, .drained = true), GPU_REPLAY, COMMAND_NONE},
      {TICK(USABLE), GPU_REPLAY, COMMAND_NONE},
      {RESUME(.succeeded = true), GPU_IDLE, COMMAND_NONE},
      {TICK(USABLE), GPU_REPLAY, COMMAND_REPLAY}};
  check(steps, COUNT_OF(steps));
}

// Durations are spread evenly over their logarithm.
static int64_t random_duration_ns(int least_us, int most_us) {
  double position = random_between(0, 1000) / 1000.0;
  return (int64_t)((double)(least_us * MICROSECOND) * pow((double)most_us / least_us, position));
}

static struct simulated_kernel random_kernel(int function, int least_us, int most_us) {
  return (struct simulated_kernel){function, random_duration_ns(least_us, most_us)};
}

static void expect(struct outcome outcome, int seed, double stalls_share, int64_t most_added_ns) {
  if (outcome.verdict_share < 0.98 || outcome.stalls_share < stalls_share ||
      outcome.added_ns > most_added_ns)
    fail_msg("seed %d: verdicts for %.3f, stalls for %.3f, %" PRId64 " ms added", seed,
             outcome.verdict_share, outcome.stalls_share, outcome.added_ns / MILLISECOND);
}

static void kernels_in_turn_each_get_a_verdict_and_stalls(void **state) {
  for (int seed = 0; seed < SEEDS; seed++) {
    struct simulated_program program = {};
    int rounds = seed % 2 ? 100 : random_between(10, 40), scale_us = 3 << random_between(0, 8);
    for (int k = 0, count = random_between(2, 9); k < count; k++) {
      struct simulated_kernel kernel = random_kernel(k, scale_us, 4 * scale_us);
      program_add_loop(&program, &kernel, 1, rounds, false);
      program_add_host_work(&program, random_duration_ns(10, 200000));
    }
    expect(simulate_run(&program), seed, 0.9, 5 * SECOND);
  }
}

// A benchmark checks the result of each variant with one launch, and then times each in turn.
static void kernels_that_are_first_repeated_later_get_verdicts(void **state) {
  for (int seed = 0; seed < SEEDS; seed++) {
    struct simulated_program program = {};
    struct simulated_kernel kernels[6];
    int count = random_between(2, COUNT_OF(kernels)), scale_us = 3 << random_between(0, 6);
    for (int k = 0; k < count; k++) {
      program_add_launch(&program, kernels[k] = random_kernel(k, scale_us, 4 * scale_us));
      program_add_host_work(&program, random_duration_ns(100, 100000));
    }
    for (int k = 0, rounds = random_between(10, 500); k < count; k++) {
      program_add_loop(&program, &kernels[k], 1, rounds, false);
      program_add_host_work(&program, random_duration_ns(10, 2000));
    }
    expect(simulate_run(&program), seed, 0.9, 5 * SECOND);
  }
}

// One slot, and the first setting up of PM sampling or one more, take under 0.9 s.
static void a_plain_loop_costs_one_slot(void **state) {
  for (int seed = 0; seed < SEEDS; seed++) {
    struct simulated_program program = {};
    struct simulated_kernel kernels[30];
    int count = random_between(1, COUNT_OF(kernels)), scale_us = 3 << random_between(0, 7);
    for (int k = 0; k < count; k++) kernels[k] = random_kernel(k, scale_us, 10 * scale_us);
    program_add_loop(&program, kernels, count, random_between(10, 300), seed % 2);
    struct outcome outcome = simulate_run(&program);
    expect(outcome, seed, 0.9, 900 * MILLISECOND);
    assert_int_equal(outcome.pc_slots, 1);
  }
}

static void kernels_that_run_once_get_verdicts(void **state) {
  for (int seed = 0; seed < SEEDS; seed++) {
    struct simulated_program program = {};
    for (int k = 0, count = random_between(1, 40); k < count; k++) {
      struct simulated_kernel kernel = random_kernel(k, 3, 12000);
      program_add_launch(&program, kernel);
      if (seed % 2) program_add_host_work(&program, random_duration_ns(10, 100000));
    }
    expect(simulate_run(&program), seed, 0, 5 * SECOND);
  }
}

static void a_kernel_of_seconds_is_seen_throughout(void **state) {
  for (int seed = 0; seed < SEEDS / 10; seed++) {
    struct simulated_program program = {};
    program_add_launch(&program, random_kernel(0, 600000, 10000000));
    expect(simulate_run(&program), seed, 0, SECOND);
  }
}

static void a_program_with_too_many_stages_keeps_its_verdicts_within_the_limit(void **state) {
  for (int seed = 0; seed < SEEDS / 5; seed++) {
    struct simulated_program program = {};
    for (int k = 0, count = random_between(15, 60); k < count; k++) {
      struct simulated_kernel kernel = random_kernel(k, 20, 60);
      program_add_loop(&program, &kernel, 1, random_between(10, 50), false);
      program_add_host_work(&program, random_duration_ns(10, 2000));
    }
    expect(simulate_run(&program), seed, 0, 5 * SECOND);
  }
}

// A model sets up its weights, and then each step runs its layers forward and backward.
static void a_long_training_run_pays_little_after_its_first_step(void **state) {
  struct simulated_program program = {};
  struct simulated_kernel kernels[50];
  for (int k = 0; k < (int)COUNT_OF(kernels); k++) kernels[k] = random_kernel(k, 10, 400);
  for (int k = 0; k < 3; k++) program_add_loop(&program, &kernels[k], 1, 50, false);
  for (int step = 0; step < 1500; step++) {
    program_add_loop(&program, &kernels[3], 15, 12, false);
    program_add_loop(&program, &kernels[18], 25, 12, false);
    for (int k = 43; k < 50; k++) program_add_loop(&program, &kernels[k], 1, 6, false);
    program_add_host_work(&program, 50 * MICROSECOND);
    if (!step) program.measured_from = program.steps.count;
  }
  struct outcome outcome = simulate_run(&program);
  expect(outcome, 0, 0.9, 5 * SECOND);
  assert_in_range(outcome.measured_held_ns, 0, outcome.own_ns / 100);
}

RUN_TESTS(cmocka_unit_test(a_first_launch_waits_for_the_lock_and_a_burst),
          cmocka_unit_test(pc_sampling_starts_only_when_drained_and_pm_sampling_is_off),
          cmocka_unit_test(a_replay_has_the_hardware_until_it_resumes),
          cmocka_unit_test(kernels_in_turn_each_get_a_verdict_and_stalls),
          cmocka_unit_test(kernels_that_are_first_repeated_later_get_verdicts),
          cmocka_unit_test(a_plain_loop_costs_one_slot),
          cmocka_unit_test(kernels_that_run_once_get_verdicts),
          cmocka_unit_test(a_kernel_of_seconds_is_seen_throughout),
          cmocka_unit_test(a_program_with_too_many_stages_keeps_its_verdicts_within_the_limit),
          cmocka_unit_test(a_long_training_run_pays_little_after_its_first_step))
