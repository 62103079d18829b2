// Keeps the native frames of all processes, and turns them into functions and lines at the end of
// the run. Until then their sites have no stack.
#ifndef COLLECTOR_SESSION_NATIVE_FRAMES_H
#define COLLECTOR_SESSION_NATIVE_FRAMES_H

#include "schema/base/array.h"
#include "schema/base/hashmap.h"
#include "schema/frames.h"

// All zeroes is a valid start.
struct native_frames {
  ARRAY(struct binary) binaries;
  ARRAY(struct code_address) addresses;
  ARRAY(struct native_frame) frames;
  ARRAY(struct waiting_site) sites;
  struct hashmap binary_index, address_index;
};

void native_frames_free(struct native_frames *native);

// `caller` is an earlier result, or UNKNOWN. Returns the frame's position, or else `caller` if it
// is left out, as those of CUDA's libraries are.
int64_t native_frames_add(struct native_frames *native, int64_t caller, const char *path,
                          uint64_t address);
// Makes `frame` the innermost frame of a row of the sites table, once it is resolved.
void native_frames_assign(struct native_frames *native, int64_t site, int64_t frame);

// Adds the rows of the frames table, or a note of why some are missing. It takes 30 s at most.
void native_frames_resolve(struct native_frames *native, const char *folder, struct writer *writer);

#endif
