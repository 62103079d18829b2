// Stalls are blamed on the instruction that is waited for, and no bytes crash the reader.
#include "collector/cuda/sass.h"
#include "schema/base/array.h"
#include "tests/unit/unit.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define INSTRUCTION(opcode, releases, waits)                                                       \
  {opcode, (uint64_t)(releases) << 46 | (uint64_t)(waits) << 52}
enum { GLOBAL_LOAD = 0x981, SHARED_LOAD = 0x984, BARRIER = 0xb1d, ADD = 0x221, NONE = 7 };

static void a_wait_is_blamed_on_its_cause(void **state) {
  static const uint64_t words[][2] = {
      INSTRUCTION(GLOBAL_LOAD, 2, 0), INSTRUCTION(GLOBAL_LOAD, 3, 0),
      INSTRUCTION(SHARED_LOAD, 0, 0), INSTRUCTION(BARRIER, NONE, 0),
      INSTRUCTION(ADD, NONE, 0),      INSTRUCTION(ADD, NONE, 1 << 2 | 1 << 0)};
  struct bytes code = {(const char *)words, sizeof words};
  assert_int_equal(sass_blame(code, 80, "long_scoreboard"), 0);
  assert_int_equal(sass_blame(code, 80, "short_scoreboard"), 32);
  assert_int_equal(sass_blame(code, 80, "barrier"), 48);
  assert_int_equal(sass_blame(code, 48, "barrier"), 48);
  assert_int_equal(sass_blame(code, 80, "wait"), 80);
  assert_int_equal(sass_blame(code, 64, "long_scoreboard"), 64);
  assert_true(sass_blame(code, UINT64_MAX, "barrier") == UINT64_MAX);
}

struct module {
  Elf64_Ehdr file;
  Elf64_Shdr sections[3];
  char names[24];
};

static void damaged_modules_are_read_within_bounds(void **state) {
  const struct module valid = {
      {ELFMAG, .e_shoff = offsetof(struct module, sections), .e_shnum = 3},
      {{.sh_offset = offsetof(struct module, names), .sh_size = sizeof valid.names},
       {.sh_name = 1, .sh_size = 5},
       {.sh_name = 13, .sh_size = 16}},
      "\0.debug_line\0.text.k"};
  struct bytes whole = {(const char *)&valid, sizeof valid};
  assert_true(cubin_has_lines(whole));
  assert_int_equal(cubin_code(whole, "k").size, 16);
  assert_int_equal(cubin_code(whole, "").size, 0);
  unsigned seed = 1;
  for (int round = 0; round < 20000; round++) {
    size_t size = sizeof valid - (size_t)rand_r(&seed) % 32;
    char *bytes = memcpy(malloc(size), &valid, size);
    for (int i = 0; i < 4; i++) bytes[(size_t)rand_r(&seed) % size] = (char)rand_r(&seed);
    struct bytes code = cubin_code((struct bytes){bytes, size}, "k");
    assert_true(!code.size || (code.start >= bytes && code.start + code.size <= bytes + size));
    free(bytes);
  }
}

RUN_TESTS(cmocka_unit_test(a_wait_is_blamed_on_its_cause),
          cmocka_unit_test(damaged_modules_are_read_within_bounds))
