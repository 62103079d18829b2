// Tests which launch of a kernel gets the trial, and which the replay.
#include "collector/scheduler/replay_policy.h"

#include "tests/unit/unit.h"

// Takes one hold from its request to a successful resume, and returns the goal that it was given.
static enum command_kind goal_of(struct replay_policy *replay, enum hold_reason reason) {
  struct replay_attempt attempt = replay_policy_begin(
      replay, 0, &(struct request_message){.reason = reason, .key = 7}, "kernel");
  replay_policy_end(replay, &attempt, attempt.goal, true, 0);
  return attempt.goal;
}

static void the_launch_that_is_held_first_gets_the_trial(void **state) {
  const enum hold_reason reasons[] = {HOLD_FIRST_LAUNCH, HOLD_SECOND_LAUNCH};
  for (int overtaken = 0; overtaken < 2; overtaken++) {
    struct replay_policy replay;
    struct error error;
    assert_true(replay_policy_configure(&replay, &(struct replay_policy_options){}, &error));
    assert_int_equal(goal_of(&replay, reasons[overtaken]), COMMAND_TRIAL);
    assert_int_equal(goal_of(&replay, reasons[!overtaken]), COMMAND_REPLAY);
    replay_policy_free(&replay);
  }
}

RUN_TESTS(cmocka_unit_test(the_launch_that_is_held_first_gets_the_trial))
