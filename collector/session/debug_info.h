// Finds the functions and source lines at an address of a binary, with elfutils' libdw.
#ifndef COLLECTOR_SESSION_DEBUG_INFO_H
#define COLLECTOR_SESSION_DEBUG_INFO_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_INLINED = 16 };

// From the innermost function, which may be inlined, outwards. There is none if nothing is known.
struct code_location {
  size_t count;
  struct inlined_frame {
    int64_t line; // UNKNOWN without debug information, and then the path is empty
    char path[1024], function[256];
  } frames[MAX_INLINED];
};

struct debug_info {
  struct Elf *elf;
  struct Dwarf *dwarf; // nullptr if the binary has none
};

// The bytes must be writable, and must outlast the result.
struct debug_info debug_info_open(char *bytes, size_t size);
void debug_info_close(struct debug_info info);
// `location` must start as zeroes.
void debug_info_locate(struct debug_info info, uint64_t address, struct code_location *location);

#endif
