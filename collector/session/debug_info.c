// Takes DWARF where there is any, and otherwise the symbol table.
#include "collector/session/debug_info.h"

#include "schema/base/demangle.h"
#include "schema/tables.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct debug_info debug_info_open(char *bytes, size_t size) {
  elf_version(EV_CURRENT);
  Elf *elf = elf_memory(bytes, size);
  return (struct debug_info){elf, elf ? dwarf_begin_elf(elf, DWARF_C_READ, nullptr) : nullptr};
}

void debug_info_close(struct debug_info info) {
  dwarf_end(info.dwarf);
  elf_end(info.elf);
}

// The compiler's suffix for a clone, as in "solve.constprop.0", is left out.
static void set_function(struct inlined_frame *frame, const char *symbol) {
  char *plain = strndup(symbol, strcspn(symbol, ".")),
       *name = plain ? symbol_demangle(plain, false) : nullptr;
  snprintf(frame->function, sizeof frame->function, "%s", name ?: symbol);
  free(name);
  free(plain);
}

static const char *find_symbol(Elf *elf, uint64_t address) {
  GElf_Shdr header;
  GElf_Sym symbol;
  for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
    if (!gelf_getshdr(section, &header) ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
      continue;
    Elf_Data *data = elf_getdata(section, nullptr);
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && address - symbol.st_value < symbol.st_size)
        return elf_strptr(elf, header.sh_link, symbol.st_name);
  }
  return nullptr;
}

// Clang writes no table of address ranges, so the units are searched.
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit) {
  for (Dwarf_CU *at = nullptr;
       dwarf && !dwarf_get_units(dwarf, at, &at, nullptr, nullptr, unit, nullptr);)
    if (dwarf_haspc(unit, address) > 0) return true;
  return false;
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
  return number;
}

// An inlined function's entry says from which file and line the next one out calls it.
static void read_dwarf(Dwarf_Die *unit, uint64_t address, struct code_location *location) {
  Dwarf_Line *row = dwarf_getsrc_die(unit, address);
  const char *path = row ? dwarf_linesrc(row, nullptr, nullptr) : nullptr,
             *folder = text_of(unit, DW_AT_comp_dir);
  Dwarf_Die *innermost = nullptr, *scopes = nullptr;
  Dwarf_Files *files = nullptr;
  int line = 0;
  int count = path && !dwarf_lineno(row, &line) && !dwarf_getsrcfiles(unit, &files, nullptr) &&
                      dwarf_getscopes(unit, address, &innermost) > 0
                  ? dwarf_getscopes_die(innermost, &scopes)
                  : 0;
  for (int i = 0; i < count && path; i++) {
    int tag = dwarf_tag(&scopes[i]);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) continue;
    // The outer frames are the program's own, so a deep nest loses its inner ones.
    if (location->count == MAX_INLINED)
      memmove(location->frames, location->frames + 1, --location->count * sizeof *location->frames);
    struct inlined_frame *frame = &location->frames[location->count++];
    bool is_relative = *path != '/' && folder;
    snprintf(frame->path, sizeof frame->path, "%s%s%s", is_relative ? folder : "",
             is_relative ? "/" : "", path);
    frame->line = line ?: UNKNOWN;
    const char *symbol = text_of(&scopes[i], DW_AT_linkage_name);
    set_function(frame, symbol && !strncmp(symbol, "_Z", 2) ? symbol : text_of(&scopes[i], DW_AT_name) ?: "");
    path = tag == DW_TAG_subprogram
               ? nullptr
               : dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), nullptr, nullptr);
    line = (int)number_of(&scopes[i], DW_AT_call_line);
  }
  free(scopes);
  free(innermost);
}

void debug_info_locate(struct debug_info info, uint64_t address, struct code_location *location) {
  Dwarf_Die unit;
  if (find_unit(info.dwarf, address, &unit)) read_dwarf(&unit, address, location);
  const char *symbol = location->count || !info.elf ? nullptr : find_symbol(info.elf, address);
  if (!symbol) return;
  location->frames->line = UNKNOWN;
  set_function(location->frames, symbol);
  location->count = 1;
}
