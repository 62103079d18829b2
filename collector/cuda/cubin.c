// A cubin is an ELF file. This looks its sections up by name, and checks every offset.
#include "collector/cuda/cubin.h"

#include <elf.h>
#include <string.h>

static struct bytes part(struct bytes whole, uint64_t offset, uint64_t size) {
  return offset <= whole.size && size <= whole.size - offset
             ? (struct bytes){whole.start + offset, size}
             : (struct bytes){};
}

void cubin_read(struct bytes whole, uint64_t offset, void *value, size_t size) {
  struct bytes found = part(whole, offset, size);
  memset(value, 0, size);
  if (found.size) memcpy(value, found.start, size);
}

static struct bytes find_section(struct bytes cubin, const char *prefix, const char *rest) {
  Elf64_Ehdr file;
  Elf64_Shdr section;
  cubin_read(cubin, 0, &file, sizeof file);
  if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0) return (struct bytes){};
  cubin_read(cubin, file.e_shoff + file.e_shstrndx * sizeof section, &section, sizeof section);
  struct bytes names = part(cubin, section.sh_offset, section.sh_size);
  size_t prefix_length = strlen(prefix), rest_size = strlen(rest) + 1;
  for (size_t i = 0; i < file.e_shnum; i++) {
    cubin_read(cubin, file.e_shoff + i * sizeof section, &section, sizeof section);
    struct bytes name = part(names, section.sh_name, prefix_length + rest_size);
    if (name.size && !memcmp(name.start, prefix, prefix_length) &&
        !memcmp(name.start + prefix_length, rest, rest_size))
      return part(cubin, section.sh_offset, section.sh_size);
  }
  return (struct bytes){};
}

bool cubin_has_lines(struct bytes cubin) { return find_section(cubin, ".debug_line", "").size; }

struct bytes cubin_code(struct bytes cubin, const char *function) {
  return find_section(cubin, ".text.", function);
}
