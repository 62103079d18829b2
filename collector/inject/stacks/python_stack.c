// Each walk only hashes the frames. Names and lines are read when a frame is first seen.
#include "collector/inject/stacks/python_stack.h"

#include "collector/inject/stacks/foreign_memory.h"
#include "collector/inject/stacks/python_lines.h"

#include <stdlib.h>

enum { WALKS_TO_CHECK = 32, LARGEST_VIEW = 256, MAX_LINE_TABLE_BYTES = 1 << 22, BROKEN = -1 };
// The values of a frame's owner. From OWNED_BY_C on, the frame only marks a call from C.
enum { OWNED_BY_GENERATOR = 1, OWNED_BY_C = 3 };

struct walk {
  const struct python *python;
  bool checked; // every read is safe, and every type is checked
};

// Returns the first bytes of an object, which are the object itself unless the walk is checked.
static inline const char *view(struct walk walk, const char *object, size_t size,
                               char copy[LARGEST_VIEW]) {
  return !walk.checked ? object : safe_read(copy, object, size) ? copy : nullptr;
}

static inline const char *follow(struct walk walk, const char *object, size_t offset) {
  return walk.checked ? safe_pointer(object, (long)offset)
         : object     ? pointer_at(object, offset)
                      : nullptr;
}

static inline const char *top_frame(struct walk walk, const char *thread_state) {
  const struct python_layout *layout = walk.python->layout;
  const char *top = follow(walk, thread_state, layout->thread.top_frame);
  return layout->minor == 11 || layout->minor == 12 ? follow(walk, top, layout->thread.in_cframe)
                                                    : top;
}

static inline uint64_t word_at(struct walk walk, const char *object, size_t offset) {
  return (uintptr_t)follow(walk, object, offset);
}

// A freed code object's address is soon used again, and before 3.12 no version number tells the two
// apart. Then their first lines do, or the ends of their line tables or of their files' names.
static inline uint64_t code_version(struct walk walk, const char *code) {
  enum { NAME_END_BYTES = 24 };
  const struct python_layout *layout = walk.python->layout;
  if (layout->code.version) return (uint32_t)int32_at(code, layout->code.version);
  size_t header = walk.python->header_bytes, data = header + AFTER_LENGTH_AND_HASH;
  const char *file = pointer_at(code, layout->code.file),
             *lines = pointer_at(code, layout->code.line_table);
  uint64_t size = word_at(walk, lines, header),
           state = word_at(walk, file, data) >> layout->text.state_shift;
  uint64_t hash = hash_step(size << 32 | (uint32_t)int32_at(code, layout->code.first_line),
                            (uintptr_t)pointer_at(code, layout->code.function));
  hash = hash_step(hash, word_at(walk, lines, data + size - sizeof(uint64_t)));
  if (!(state & TEXT_IS_COMPACT)) return hash;
  size_t start = state & TEXT_IS_ASCII ? layout->text.ascii : layout->text.other,
         end = start + word_at(walk, file, header) * (state & TEXT_WIDTH);
  for (size_t at = MAX(end - NAME_END_BYTES, start); at < end; at += sizeof(uint64_t))
    hash = hash_step(hash, word_at(walk, file, MIN(at, end - sizeof(uint64_t))));
  return hash;
}

// In a free-threaded 3.14, each thread runs a copy of the bytecode.
static inline int64_t offset_of(struct walk walk, const char *frame, const char *code_address,
                                const char *code) {
  const struct python_layout *layout = walk.python->layout;
  if (layout->minor < 11)
    return (int64_t)int32_at(frame, layout->frame.instruction) * (layout->minor == 10 ? 2 : 1);
  const char *start =
      !layout->frame.bytecode_copy
          ? code_address + layout->code.bytecode
          : follow(walk, pointer_at(code, layout->code.bytecode_copies),
                   sizeof(int64_t) * (1 + (size_t)int32_at(frame, layout->frame.bytecode_copy)));
  return (int64_t)((uintptr_t)pointer_at(frame, layout->frame.instruction) - (uintptr_t)start);
}

// Lists the frames that a traceback would show, from the innermost. Returns their number, or
// BROKEN.
[[gnu::always_inline]] static inline int list_frames(struct walk walk, const char *thread_state,
                                                     const char *base, struct python_frame *frames,
                                                     size_t most) {
  enum { CODE_TAG_BITS = 7 };
  const struct python_layout *layout = walk.python->layout;
  size_t frame_bytes = MAX(layout->frame.instruction + sizeof(int64_t), layout->frame.owner + 1),
         code_bytes = MAX(layout->code.line_table + sizeof(int64_t), layout->code.bytecode),
         count = 0;
  char frame_copy[LARGEST_VIEW], code_copy[LARGEST_VIEW];
  const char *at = top_frame(walk, thread_state), *frame;
  for (size_t steps = 0; at && at != base && count < most;
       at = pointer_at(frame, layout->frame.previous)) {
    if (++steps > 4 * most || !(frame = view(walk, at, frame_bytes, frame_copy))) return BROKEN;
    int owner = layout->frame.owner ? frame[layout->frame.owner] : 0;
    if (owner >= OWNED_BY_C) continue;
    const char *tagged = pointer_at(frame, layout->frame.code),
               *address = tagged - ((uintptr_t)tagged & CODE_TAG_BITS);
    const char *code = view(walk, address, code_bytes, code_copy);
    if (!code ||
        pointer_at(code, walk.python->header_bytes - sizeof(void *)) != walk.python->code_type)
      return BROKEN;
    int64_t offset = offset_of(walk, frame, address, code);
    // CPython hides a frame that has not reached its first traceable instruction.
    if (layout->code.first_traceable && owner != OWNED_BY_GENERATOR &&
        offset < INT64_C(2) * int32_at(code, layout->code.first_traceable))
      continue;
    frames[count++] = (struct python_frame){
        at, address, offset,
        hash_step(hash_step((uintptr_t)address, (uint64_t)offset), code_version(walk, code))};
  }
  return (int)count;
}

static bool read_line(const struct python *python, const struct python_frame *frame,
                      int64_t *line) {
  const struct python_layout *layout = python->layout;
  const char *table = safe_pointer(frame->code, (long)layout->code.line_table);
  size_t size = (uintptr_t)safe_pointer(table, (long)python->header_bytes);
  int32_t first_line;
  if (!python_has_type(python, table, python->bytes_type) ||
      !safe_read(&first_line, frame->code + layout->code.first_line, sizeof first_line))
    return false;
  unsigned char *bytes = size <= MAX_LINE_TABLE_BYTES ? malloc(size + 1) : nullptr;
  *line = bytes && safe_read(bytes, table + python->header_bytes + AFTER_LENGTH_AND_HASH, size)
              ? python_lines_find((struct line_table){bytes, size, layout->minor, first_line},
                                  frame->offset)
              : UNKNOWN;
  free(bytes);
  return true;
}

// This is not inlined, so that its buffers are on the stack only while it runs.
[[gnu::noinline]] static bool describe(const struct python *python, struct described *described,
                                       const struct python_frame *frame,
                                       struct frame_message message) {
  char path[MAX_UTF8_BYTES], function[MAX_UTF8_BYTES];
  if (key_table_is_full(&described->keys) || !read_line(python, frame, &message.line)) return false;
  bool has_path =
           python_text(python, safe_pointer(frame->code, (long)python->layout->code.file), path),
       has_name = python_text(
           python, safe_pointer(frame->code, (long)python->layout->code.function), function);
  return described_add_frame(described, message, has_path ? path : "<string>",
                             has_name ? function : "");
}

static uint64_t key_of(const struct python *python, struct described *described, uint64_t caller,
                       const struct python_frame *frames, size_t count) {
  uint64_t key = caller;
  for (size_t i = count; i--;) key = frame_key(key, frames[i].identity);
  if (!count || described_has(described, key)) return key;
  for (size_t i = count; i--; caller = key) {
    key = frame_key(caller, frames[i].identity);
    if (!described_has(described, key) &&
        !describe(python, described, &frames[i], (struct frame_message){key, caller}))
      return 0;
  }
  return key;
}

static size_t list_own_frames(struct python_stacks *stacks, const char *base,
                              struct python_frame *frames, size_t most) {
  const struct python *python = &stacks->python;
  const char *state = stacks->enabled ? python_thread_state(python) : nullptr;
  if (!state) return 0;
  bool checks = stacks->checked_walks < WALKS_TO_CHECK;
  int count = checks ? list_frames((struct walk){python, true}, state, base, frames, most)
                     : list_frames((struct walk){python, false}, state, base, frames, most);
  int64_t line;
  if (count > 0 && checks) stacks->checked_walks++;
  if (count != BROKEN && !(count && checks && !read_line(python, frames, &line)))
    return (size_t)count;
  stacks->enabled = false;
  return 0;
}

const char *python_stack_top(struct python_stacks *stacks) {
  const struct python *python = &stacks->python;
  return stacks->enabled ? top_frame((struct walk){python, stacks->checked_walks < WALKS_TO_CHECK},
                                     python_thread_state(python))
                         : nullptr;
}

size_t python_stack_frames(struct python_stacks *stacks, struct python_frame *frames, size_t most) {
  return list_own_frames(stacks, nullptr, frames, most);
}

uint64_t python_stack_own(struct python_stacks *stacks, struct described *described,
                          uint64_t caller, const char *base) {
  struct python_frame frames[MAX_PYTHON_FRAMES];
  size_t count = list_own_frames(stacks, base, frames, COUNT_OF(frames));
  return key_of(&stacks->python, described, caller, frames, count);
}

uint64_t python_stack_other(struct python_stacks *stacks, struct described *described,
                            const char *thread_state) {
  struct python_frame frames[MAX_PYTHON_FRAMES];
  int count = stacks->enabled ? list_frames((struct walk){&stacks->python, true}, thread_state,
                                            nullptr, frames, COUNT_OF(frames))
                              : 0;
  return count == BROKEN ? 0 : key_of(&stacks->python, described, 0, frames, (size_t)count);
}
