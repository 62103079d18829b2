// Binaries are read in a process of their own, so that a damaged one cannot crash gpucollect.
#include "collector/session/native_frames.h"

#include "collector/process/subprocess.h"
#include "collector/session/debug_info.h"
#include "schema/base/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESOLVE_TIMEOUT (30 * SECOND)
enum { MAX_BINARIES = 1000, MAX_ADDRESSES = 20000, MAX_FRAMES = 1 << 20 };

// It is mapped when it is first seen, since a build or a test may delete it before the run ends.
struct binary {
  char *path, *bytes; // `bytes` is nullptr if its frames are left out
  size_t size;
};

struct code_address {
  int64_t binary;
  uint64_t address;
};

struct native_frame {
  int64_t caller, address; // positions in `frames` and `addresses`
  int64_t row;             // in the frames table, once it is resolved; or UNKNOWN
};

struct waiting_site {
  int64_t site, frame;
};

struct resolving {
  const struct native_frames *native;
  struct code_location *locations; // one for each address, in shared memory
};

void native_frames_free(struct native_frames *native) {
  for (size_t i = 0; i < native->binaries.count; i++) {
    struct binary *binary = &native->binaries.items[i];
    if (binary->bytes) munmap(binary->bytes, binary->size);
    free(binary->path);
  }
  free(native->binaries.items);
  free(native->addresses.items);
  free(native->frames.items);
  free(native->sites.items);
  hashmap_clear(&native->binary_index);
  hashmap_clear(&native->address_index);
}

static void map_binary(struct binary *binary) {
  struct stat file;
  if (frames_shorten(binary->path, nullptr).kind == CODE_FRAMEWORK || stat(binary->path, &file) ||
      !S_ISREG(file.st_mode))
    return;
  int descriptor = open(binary->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  void *bytes = mmap(nullptr, binary->size = (size_t)file.st_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  binary->bytes = bytes == MAP_FAILED ? nullptr : bytes;
  close(descriptor);
}

static int64_t find_binary(struct native_frames *native, const char *path) {
  int64_t at = hashmap_find(&native->binary_index, path, strlen(path));
  if (at != UNKNOWN || native->binaries.count == MAX_BINARIES) return at;
  struct binary binary = {strdup(path)};
  if (!binary.path || !ARRAY_PUSH(&native->binaries, binary)) return free(binary.path), UNKNOWN;
  at = (int64_t)native->binaries.count - 1;
  map_binary(&native->binaries.items[at]);
  hashmap_add(&native->binary_index, path, strlen(path), at);
  return at;
}

int64_t native_frames_add(struct native_frames *native, int64_t caller, const char *path,
                          uint64_t address) {
  struct code_address key = {find_binary(native, path), address};
  if (key.binary == UNKNOWN || !native->binaries.items[key.binary].bytes) return caller;
  int64_t at = hashmap_find(&native->address_index, &key, sizeof key);
  if (at == UNKNOWN && native->addresses.count < MAX_ADDRESSES &&
      ARRAY_PUSH(&native->addresses, key))
    hashmap_add(&native->address_index, &key, sizeof key,
                at = (int64_t)native->addresses.count - 1);
  return at != UNKNOWN && native->frames.count < MAX_FRAMES &&
                 ARRAY_PUSH(&native->frames, (struct native_frame){caller, at})
             ? (int64_t)native->frames.count - 1
             : UNKNOWN;
}

void native_frames_assign(struct native_frames *native, int64_t site, int64_t frame) {
  (void)ARRAY_PUSH(&native->sites, (struct waiting_site){site, frame});
}

static bool locate_all(void *context) {
  const struct resolving *resolving = context;
  const struct native_frames *native = resolving->native;
  for (size_t at = 0; at < native->binaries.count; at++) {
    const struct binary *binary = &native->binaries.items[at];
    if (!binary->bytes) continue;
    struct debug_info info = debug_info_open(binary->bytes, binary->size);
    for (size_t i = 0; i < native->addresses.count; i++)
      if (native->addresses.items[i].binary == (int64_t)at)
        debug_info_locate(info, native->addresses.items[i].address, &resolving->locations[i]);
    debug_info_close(info);
  }
  return true;
}

static void store(struct native_frames *native, const struct code_location *locations,
                  const char *folder, struct writer *writer) {
  for (size_t i = 0; i < native->frames.count; i++) {
    struct native_frame *frame = &native->frames.items[i];
    const struct code_location *location = &locations[frame->address];
    const char *binary =
        native->binaries.items[native->addresses.items[frame->address].binary].path;
    frame->row = frame->caller == UNKNOWN ? UNKNOWN : native->frames.items[frame->caller].row;
    for (size_t level = location->count; level--;) {
      const struct inlined_frame *inlined = &location->frames[level];
      frame->row = frames_add_native(
          writer, frame->row, frames_shorten(*inlined->path ? inlined->path : binary, folder),
          inlined->function, inlined->line);
    }
  }
  for (size_t i = 0; i < native->sites.count; i++)
    ((struct site *)writer_edit(writer, TABLE_SITES, native->sites.items[i].site))->frame =
        native->frames.items[native->sites.items[i].frame].row;
}

static void note_missing_lines(const struct native_frames *native, struct writer *writer) {
  bool has_function = false, has_line = false;
  for (size_t i = 0; i < native->frames.count; i++) {
    int64_t row = native->frames.items[i].row;
    has_function |= row != UNKNOWN;
    has_line |=
        row != UNKNOWN &&
        ((const struct frame *)tables_row(writer_tables(writer), TABLE_FRAMES, row))->line !=
            UNKNOWN;
  }
  if (!has_line)
    writer_note(writer, NOTE_OTHER,
                has_function
                    ? "The host's code has functions but no lines. To get the lines, build with -g."
                    : "The host's lines are missing, because the program has no symbols. Build it "
                      "with -g, and do not strip it.");
}

void native_frames_resolve(struct native_frames *native, const char *folder,
                           struct writer *writer) {
  size_t size = native->addresses.count * sizeof(struct code_location);
  if (!native->sites.count) return;
  struct resolving resolving = {native, subprocess_share(size)};
  if (resolving.locations && subprocess_run(locate_all, &resolving, RESOLVE_TIMEOUT)) {
    store(native, resolving.locations, folder, writer);
    note_missing_lines(native, writer);
  } else {
    writer_note(writer, NOTE_OTHER,
                "The host's source lines are missing: the program's debug information could not be "
                "read, or took too long.");
  }
  if (resolving.locations) munmap(resolving.locations, size);
}
