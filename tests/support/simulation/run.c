// Plays the program, the injected library and gpucollect's event loop. The library's own rule for
// which launches to hold is linked in.
#include "tests/support/simulation/run.h"

#include "collector/inject/control/first_launch.h"
#include "tests/support/simulation/sampler.h"

#include <stdlib.h>

#define CREATE_CONTEXT (250 * MILLISECOND)
#define LAUNCH_CALL (5 * MICROSECOND)
#define ROUND_TRIP (100 * MICROSECOND)
#define START_PC_SAMPLING (95 * MILLISECOND)
#define STOP_PC_SAMPLING (45 * MILLISECOND)
#define SLOWEST_FLUSH (250 * MILLISECOND)
#define SM_CYCLE_NS 0.55
enum { PROCESS = 1, SMS = 132, QUEUE = 1000, SLICES = 8, MAX_KERNELS = 64 };

struct world {
  struct scheduler scheduler;
  struct simulated_sampler sampler;
  struct first_launch first_launch;
  int64_t now_ns, ticked_ns, busy_until_ns, held_ns;
  ARRAY(struct ended_kernel) launches;
  size_t reported_calls, reported_kernels;
  int64_t flush_ns, flush_interval_ns, syncs;
  int pc_period_log2; // 0 while PC sampling is off
  double pc_samples[MAX_KERNELS];
  bool after_sync, was_first_launch, is_requested, requested_after_sync, has_command;
  struct command_message command;
};

void program_add_launch(struct simulated_program *program, struct simulated_kernel kernel) {
  if (!ARRAY_PUSH(&program->steps, (struct program_step){kernel})) abort();
}

void program_add_host_work(struct simulated_program *program, int64_t length_ns) {
  if (!ARRAY_PUSH(&program->steps, (struct program_step){.host_ns = length_ns})) abort();
}

void program_add_loop(struct simulated_program *program, const struct simulated_kernel *kernels,
                      int count, int rounds, bool syncs_each_round) {
  while (rounds--) {
    for (int k = 0; k < count; k++) program_add_launch(program, kernels[k]);
    if (syncs_each_round) program_add_host_work(program, 0);
  }
}

static struct actions tell(struct world *world, struct scheduler_event event) {
  event.process = PROCESS;
  struct actions actions = scheduler_step(&world->scheduler, &event, world->now_ns);
  if (actions.commands_sampler) sampler_command(&world->sampler, actions.pm_command);
  return actions;
}

static void report_calls(struct world *world) {
  if (world->reported_calls < world->launches.count)
    tell(world, (struct scheduler_event){ON_LAUNCH, .correlation = (int64_t)world->launches.count});
  world->reported_calls = world->launches.count;
}

// CUPTI keeps back a buffer that has an unfinished record, so the last records come late.
static void flush(struct world *world) {
  enum { BUFFER_RECORDS = 2000 };
  report_calls(world);
  size_t ended = world->reported_kernels;
  while (ended < world->launches.count && world->launches.items[ended].span.end_ns <= world->now_ns)
    ended++;
  if (ended < world->launches.count) ended -= (ended - world->reported_kernels) % BUFFER_RECORDS;
  while (world->reported_kernels < ended)
    tell(world, (struct scheduler_event){
                    ON_KERNEL, .kernel = world->launches.items[world->reported_kernels++]});
}

static void tick(struct world *world) {
  struct simulated_sampler *sampler = &world->sampler;
  sampler_advance(sampler, world->now_ns);
  if (sampler->is_enabled && world->pc_period_log2) abort();
  tell(world,
       (struct scheduler_event){ON_SAMPLER, .sampler = {sampler->report, sampler->new_samples}});
  sampler->new_samples = 0;
  if (world->now_ns >= world->flush_ns) {
    flush(world);
    world->flush_interval_ns = MIN(2 * world->flush_interval_ns, SLOWEST_FLUSH);
    world->flush_ns = world->now_ns + world->flush_interval_ns;
  }
  struct actions actions = tell(world, (struct scheduler_event){ON_TICK, .tick.lock = LOCK_USABLE});
  if (actions.send == SEND_COMMAND) world->has_command = true, world->command = actions.command;
  if (actions.send == SEND_HOLD_REQUEST)
    world->is_requested = true, world->requested_after_sync = actions.after_sync;
  world->ticked_ns = world->now_ns;
}

static void pass_time(struct world *world, int64_t length_ns) {
  int64_t until_ns = world->now_ns + length_ns;
  while (world->ticked_ns + MILLISECOND <= until_ns) {
    world->now_ns = world->ticked_ns + MILLISECOND;
    tick(world);
  }
  world->now_ns = until_ns;
}

// Returns how long the GPU worked meanwhile.
static int64_t drain(struct world *world, struct request_message *request, int64_t timeout_ns) {
  int64_t left_ns = MAX(0, world->busy_until_ns - world->now_ns);
  request->drained = left_ns <= timeout_ns;
  pass_time(world, MIN(left_ns, timeout_ns));
  if (request->drained) flush(world);
  return request->drained ? left_ns : 0;
}

static struct command_message ask(struct world *world, struct request_message *request) {
  report_calls(world);
  request->pc_sampling_running = world->pc_period_log2;
  tell(world, (struct scheduler_event){ON_REQUEST, .request.message = *request});
  world->has_command = false;
  for (tick(world); !world->has_command;) pass_time(world, ROUND_TRIP);
  pass_time(world, ROUND_TRIP);
  first_launch_limit_holds(&world->first_launch, 0,
                           (enum further_holds)world->command.further_holds);
  return world->command;
}

static void hold(struct world *world, enum hold_reason reason) {
  struct request_message request = {.reason = reason,
                                    .correlation = (int64_t)world->launches.count + 1,
                                    .after_sync = world->after_sync,
                                    .one_queue = true,
                                    .syncs = world->syncs};
  int64_t free_ns = world->now_ns;
  free_ns += drain(world, &request, ROUND_TRIP);
  for (struct command_message command; (command = ask(world, &request)).kind != COMMAND_GO;) {
    if (command.kind == COMMAND_DRAIN) {
      free_ns += drain(world, &request, command.timeout_ns);
      continue;
    }
    if (!request.drained) abort();
    bool starts = command.kind == COMMAND_START_PC_SAMPLING;
    if (starts) world->pc_period_log2 = (int)command.period_log2;
    pass_time(world, starts ? START_PC_SAMPLING : STOP_PC_SAMPLING);
    if (starts) break;
    world->pc_period_log2 = 0;
  }
  world->is_requested = false;
  world->held_ns += world->now_ns - free_ns;
  tell(world, (struct scheduler_event){
                  ON_RESUME, .resume = {0, world->pc_period_log2, world->now_ns - free_ns}});
  if (is_first_launch(reason))
    world->flush_ns = world->now_ns + (world->flush_interval_ns = 2 * MILLISECOND);
}

static void launch(struct world *world, struct simulated_kernel kernel) {
  enum hold_reason reason = HOLD_REQUESTED;
  size_t count = world->launches.count;
  if (count >= QUEUE)
    pass_time(world, MAX(0, world->launches.items[count - QUEUE].span.end_ns - world->now_ns));
  if (first_launch_count(&world->first_launch, 0, (uint64_t)kernel.function + 1, false, false,
                         &reason) ||
      (world->is_requested && (world->after_sync || !world->requested_after_sync)))
    hold(world, reason);
  else if (world->was_first_launch)
    hold(world, HOLD_SPACING);
  world->was_first_launch = reason == HOLD_FIRST_LAUNCH;
  pass_time(world, LAUNCH_CALL);
  int64_t start_ns = MAX(world->now_ns, world->busy_until_ns + MICROSECOND);
  world->busy_until_ns = start_ns + kernel.duration_ns;
  world->after_sync = false;
  if (world->pc_period_log2)
    world->pc_samples[kernel.function] +=
        (double)kernel.duration_ns * SMS / ldexp(SM_CYCLE_NS, world->pc_period_log2);
  if (!ARRAY_PUSH(&world->launches, (struct ended_kernel){{start_ns, world->busy_until_ns},
                                                          (int64_t)count + 1,
                                                          kernel.function,
                                                          (uint64_t)kernel.function,
                                                          SMS}))
    abort();
}

static void sync_and_work(struct world *world, int64_t host_ns) {
  pass_time(world, MAX(0, world->busy_until_ns - world->now_ns) + host_ns);
  world->after_sync = true;
  world->was_first_launch = false;
  world->syncs++;
}

struct evidence {
  int64_t launches, total_ns, duration_ns;
  double seen_ns[SLICES];
};

// A sample must not be much longer than the kernel, unless it has no other kernel in it.
static void add_evidence(const struct world *world, size_t index, const struct burst *burst,
                         struct evidence *evidence) {
  const struct ended_kernel *all = world->launches.items, *kernel = &all[index];
  struct span span = kernel->span;
  int64_t length_ns = span.end_ns - span.start_ns;
  bool mixed = (index && kernel[-1].function != kernel->function &&
                span.start_ns - kernel[-1].span.end_ns < burst->interval_ns) ||
               (index + 1 < world->launches.count && kernel[1].function != kernel->function &&
                kernel[1].span.start_ns - span.end_ns < burst->interval_ns);
  if (mixed && burst->interval_ns > 2 * length_ns) return;
  for (int64_t slice = 0; slice < SLICES; slice++)
    evidence->seen_ns[slice] += (double)overlap_ns(span.start_ns + length_ns * slice / SLICES,
                                                   span.start_ns + length_ns * (slice + 1) / SLICES,
                                                   burst->start_ns, burst->end_ns);
}

// As in the analyzer, three quarters of the slices must be seen, each wholly or for a millisecond.
static bool has_verdict(const struct evidence *evidence) {
  double slices = 0, enough_ns = fmin((double)evidence->duration_ns / SLICES, MILLISECOND);
  for (int slice = 0; slice < SLICES; slice++)
    slices += fmin(evidence->seen_ns[slice] / enough_ns, 1);
  return slices >= 0.75 * SLICES;
}

static void judge(const struct world *world, struct outcome *outcome) {
  struct evidence kernels[MAX_KERNELS] = {};
  const struct burst *first = world->sampler.bursts.items,
                     *end = first + world->sampler.bursts.count;
  for (size_t i = 0; i < world->launches.count; i++) {
    struct span span = world->launches.items[i].span;
    struct evidence *evidence = &kernels[world->launches.items[i].function];
    evidence->launches++;
    evidence->total_ns += evidence->duration_ns = span.end_ns - span.start_ns;
    while (first < end && first->end_ns <= span.start_ns) first++;
    for (const struct burst *burst = first; burst < end && burst->start_ns < span.end_ns; burst++)
      add_evidence(world, i, burst, evidence);
  }
  double all_ns = 0, judged_ns = 0, repeated_ns = 0, with_stalls_ns = 0;
  for (int k = 0; k < MAX_KERNELS; k++) {
    double ns = (double)kernels[k].total_ns;
    all_ns += ns;
    judged_ns += ns > 0 && has_verdict(&kernels[k]) ? ns : 0;
    repeated_ns += kernels[k].launches >= 10 ? ns : 0;
    with_stalls_ns += kernels[k].launches >= 10 && world->pc_samples[k] >= 25 ? ns : 0;
  }
  outcome->verdict_share = judged_ns / all_ns;
  outcome->stalls_share = repeated_ns > 0 ? with_stalls_ns / repeated_ns : 1;
}

struct outcome simulate_run(struct simulated_program *program) {
  struct world *world = calloc(1, sizeof *world);
  if (!world) abort();
  struct outcome outcome = {};
  world->now_ns = world->ticked_ns = SECOND;
  world->flush_interval_ns = SLOWEST_FLUSH;
  world->scheduler = scheduler_new(RUN_FOR_BOTH, world->now_ns);
  tell(world, (struct scheduler_event){ON_NEW_CONTEXT});
  pass_time(world, CREATE_CONTEXT);
  int64_t held_before_ns = 0;
  for (size_t i = 0; i < program->steps.count; i++) {
    struct program_step step = program->steps.items[i];
    if (i == program->measured_from) held_before_ns = world->held_ns;
    if (step.kernel.duration_ns)
      launch(world, step.kernel);
    else
      sync_and_work(world, step.host_ns);
  }
  sync_and_work(world, 0);
  outcome.own_ns = world->now_ns - SECOND - world->held_ns;
  outcome.added_ns = world->held_ns + (world->pc_period_log2 ? STOP_PC_SAMPLING : 0);
  outcome.measured_held_ns = world->held_ns - held_before_ns;
  outcome.pc_slots = world->scheduler.pc_slots;
  if (world->sampler.report.status.state == PM_SAMPLER_SAMPLING) {
    world->sampler.has_command = true;
    sampler_advance(&world->sampler, world->now_ns);
  }
  judge(world, &outcome);
  scheduler_free(&world->scheduler);
  free(world->sampler.bursts.items);
  free(world->launches.items);
  free(world);
  free(program->steps.items);
  return outcome;
}
