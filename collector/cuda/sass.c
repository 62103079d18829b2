// From Volta on, an instruction is two 64-bit words. The first begins with the opcode. The second
// says which of six scoreboards the instruction's result releases, and which it must wait for.
//
// NVIDIA does not document the encoding, so the numbers here can be checked only against open
// assemblers. Mesa's NAK compiler (src/nouveau/compiler/nak/sm70_encode.rs) has the same scoreboard
// fields, and the same low nine bits for MEMBAR, LDG, LDL, ATOMG, TEX and TLD. turingas
// (github.com/daadaada/turingas, grammar.py) has the same for BAR. The opcodes 0x180, 0x18a, 0x18b,
// 0x160 and 0x166 have not been checked against a published source.
#include "collector/cuda/sass.h"

#include "schema/base/array.h"

#include <string.h>

enum {
  INSTRUCTION_BYTES = 16,
  OPCODE_MASK = 0x1ff,
  OPCODE_BARRIER = 0x11d,
  OPCODE_MEMORY_BARRIER = 0x192,
  RELEASES_SHIFT = 46,
  WAITS_SHIFT = 52,
  WAITS_MASK = 0x3f
};
enum { FURTHEST_BLAME = 1024 }; // how many instructions back the search goes

// A wait for one of these is a long scoreboard stall: generic, global and local loads, atomics, and
// texture reads. A wait for any other instruction is a short scoreboard stall.
static bool is_long_latency(uint64_t opcode) {
  static const uint64_t opcodes[] = {0x180, 0x181, 0x183, 0x18a, 0x18b, 0x1a3,
                                     0x1a8, 0x1a9, 0x160, 0x161, 0x166, 0x167};
  for (size_t i = 0; i < COUNT_OF(opcodes); i++)
    if (opcode == opcodes[i]) return true;
  return false;
}

uint64_t sass_blame(struct bytes code, uint64_t offset, const char *reason) {
  uint64_t words[2];
  uint64_t fence = !strcmp(reason, "barrier")  ? OPCODE_BARRIER
                   : !strcmp(reason, "membar") ? OPCODE_MEMORY_BARRIER
                                               : 0;
  bool is_long = !strcmp(reason, "long_scoreboard");
  if (!fence && !is_long && strcmp(reason, "short_scoreboard") != 0) return offset;
  cubin_read(code, offset, words, sizeof words);
  uint64_t waits = words[1] >> WAITS_SHIFT & WAITS_MASK;
  for (uint64_t back = !fence; back <= MIN(offset / INSTRUCTION_BYTES, FURTHEST_BLAME); back++) {
    cubin_read(code, offset - back * INSTRUCTION_BYTES, words, sizeof words);
    uint64_t opcode = words[0] & OPCODE_MASK;
    if (fence ? opcode == fence
              : waits >> (words[1] >> RELEASES_SHIFT & 7) & 1 && is_long_latency(opcode) == is_long)
      return offset - back * INSTRUCTION_BYTES;
  }
  return offset;
}
