// Messages survive being split at any byte, and bytes that are no message are refused.
#include "collector/protocol/framing.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <unistd.h>

static void survives_a_trickle(void **state) {
  static const char *const texts[] = {nullptr, "", "seven77", "eight888"};
  struct framing_buffer out = {}, in = {};
  int ends[2];
  int64_t count = 0;
  assert_false(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  for (int64_t id = 0; id < 4; id++)
    assert_true(framing_put(&out, MESSAGE_NAME, &(struct name_message){id}, texts[id]));
  for (size_t at = 0; at < out.bytes.count; at++) {
    struct message message;
    assert_int_equal(write(ends[0], out.bytes.items + at, 1), 1);
    assert_int_equal(framing_receive(&in, ends[1], 0), FRAMING_DONE);
    if (framing_next(&in, &message) == FRAMING_LATER) continue;
    assert_int_equal(((const struct name_message *)message.body)->id, count);
    assert_string_equal(message.text, texts[count++ % 4] ?: "");
  }
  assert_int_equal(count, 4);
  close(ends[0]);
  assert_int_equal(framing_receive(&in, ends[1], 0), FRAMING_BROKEN);
  close(ends[1]);
  framing_free(&in);
  framing_free(&out);
}

static void refuses_nonsense(void **state) {
  struct framing_buffer wire = {};
  struct message message;
  assert_true(framing_put(&wire, MESSAGE_NAME, &(struct name_message){}, "text"));
  wire.bytes.items[wire.bytes.count - 1] = 'x';
  assert_int_equal(framing_next(&wire, &message), FRAMING_BROKEN);
  memset(wire.bytes.items, 0xff, 8);
  assert_int_equal(framing_next(&wire, &message), FRAMING_BROKEN);
  framing_free(&wire);
}

RUN_TESTS(cmocka_unit_test(survives_a_trickle), cmocka_unit_test(refuses_nonsense))
