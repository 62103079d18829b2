// A cubin is an ELF file. From Volta on, each instruction is two 64-bit words, and the second says
// which of six scoreboards the instruction's result will release, and which it must wait for.
#include "collector/cuda/cubin.h"

#include "schema/base/array.h"

#include <elf.h>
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
enum { FURTHEST_BLAME = 1024 }; // instructions

static struct bytes part(struct bytes whole, uint64_t offset, uint64_t size) {
  return offset <= whole.size && size <= whole.size - offset
             ? (struct bytes){whole.start + offset, size}
             : (struct bytes){0};
}

// Leaves zeroes where the bytes run out.
static void read_at(struct bytes whole, uint64_t offset, void *value, size_t size) {
  struct bytes found = part(whole, offset, size);
  memset(value, 0, size);
  if (found.size) memcpy(value, found.start, size);
}

static struct bytes find_section(struct bytes cubin, const char *prefix, const char *rest) {
  Elf64_Ehdr file;
  Elf64_Shdr section;
  read_at(cubin, 0, &file, sizeof file);
  if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0) return (struct bytes){0};
  read_at(cubin, file.e_shoff + file.e_shstrndx * sizeof section, &section, sizeof section);
  struct bytes names = part(cubin, section.sh_offset, section.sh_size);
  size_t prefix_length = strlen(prefix), rest_size = strlen(rest) + 1;
  for (size_t i = 0; i < file.e_shnum; i++) {
    read_at(cubin, file.e_shoff + i * sizeof section, &section, sizeof section);
    struct bytes name = part(names, section.sh_name, prefix_length + rest_size);
    if (name.size && !memcmp(name.start, prefix, prefix_length) &&
        !memcmp(name.start + prefix_length, rest, rest_size))
      return part(cubin, section.sh_offset, section.sh_size);
  }
  return (struct bytes){0};
}

bool cubin_has_lines(struct bytes cubin) { return find_section(cubin, ".debug_line", "").size; }

struct bytes cubin_code(struct bytes cubin, const char *function) {
  return find_section(cubin, ".text.", function);
}

// Generic, global and local loads, atomics, and texture reads.
static bool reaches_far(uint64_t opcode) {
  static const uint64_t far[] = {0x180, 0x181, 0x183, 0x18a, 0x18b, 0x1a3,
                                 0x1a8, 0x1a9, 0x160, 0x161, 0x166, 0x167};
  for (size_t i = 0; i < COUNT_OF(far); i++)
    if (opcode == far[i]) return true;
  return false;
}

uint64_t sass_blame(struct bytes code, uint64_t offset, const char *reason) {
  uint64_t words[2];
  uint64_t fence = !strcmp(reason, "barrier")  ? OPCODE_BARRIER
                   : !strcmp(reason, "membar") ? OPCODE_MEMORY_BARRIER
                                               : 0;
  bool far = !strcmp(reason, "long_scoreboard");
  if (!fence && !far && strcmp(reason, "short_scoreboard") != 0) return offset;
  read_at(code, offset, words, sizeof words);
  uint64_t waits = words[1] >> WAITS_SHIFT & WAITS_MASK;
  for (uint64_t back = !fence; back <= MIN(offset / INSTRUCTION_BYTES, FURTHEST_BLAME); back++) {
    read_at(code, offset - back * INSTRUCTION_BYTES, words, sizeof words);
    uint64_t opcode = words[0] & OPCODE_MASK;
    if (fence ? opcode == fence
              : waits >> (words[1] >> RELEASES_SHIFT & 7) & 1 && reaches_far(opcode) == far)
      return offset - back * INSTRUCTION_BYTES;
  }
  return offset;
}
