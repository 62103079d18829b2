// The formats are those of xla/backends/gpu/runtime/annotation.cc.
#include "collector/inject/sites/xla_text.h"

#include "collector/inject/sites/shapes.h"
#include "collector/inject/utf8.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64, NAME_BYTES = 256 };

static const char *next_line(const char *line) {
  const char *end = strchrnul(line, '\n');
  return *end ? end + 1 : end;
}

// XLA writes the two angle brackets as HTML does.
static void unescape(const char *from, const char *end, char *text, size_t size) {
  for (char *last = text + size - 1; from < end && text < last; text++) {
    bool opens = !strncmp(from, "&lt;", 4), closes = !strncmp(from, "&gt;", 4);
    *text = (char)(opens ? '<' : closes ? '>' : *from);
    from += opens || closes ? 4 : 1;
  }
  *text = 0;
}

// Returns `caller` if the line is no frame.
static uint64_t add_frame(struct described *described, uint64_t caller, const char *line) {
  const char *end = strchrnul(line, '\n'), *colon = line += strspn(line, "- ");
  while (colon < end && !(*colon == ':' && isdigit((unsigned char)colon[1]))) colon++;
  if (colon >= end) return caller;
  const char *bracket = colon + strspn(colon, ":0123456789");
  char path[MAX_UTF8_BYTES], function[NAME_BYTES] = "";
  unescape(line, colon, path, sizeof path);
  if (*bracket == '[')
    unescape(bracket + 1, MIN(strchrnul(bracket, ']'), end), function, sizeof function);
  struct frame_message frame = {.caller = caller, .line = strtoll(colon + 1, nullptr, 10)};
  frame.key = frame_key(caller, hash_text(hash_text((uint64_t)frame.line, path), function));
  return described_has(described, frame.key) ||
                 described_add_frame(described, frame, path, function)
             ? frame.key
             : 0;
}

// The name of an operation follows its innermost frame. A fusion is named after its main operation.
static int weight_of(const char *line, const char *end, const char *hlo) {
  static const char *const weighty[] = {"reduce_", "conv_general", "dot_general"};
  const char *bracket = memmem(line, (size_t)(end - line), "] ", 2);
  if (!bracket) return 0;
  char quoted[MAX_UTF8_BYTES];
  snprintf(quoted, sizeof quoted, "%.*s\"", (int)(end - bracket - 2), bracket + 2);
  int weight = COUNT_OF(weighty);
  while (weight && !strstr(quoted, weighty[weight - 1])) weight--;
  return 2 * weight + (strstr(hlo, quoted) != nullptr);
}

// Of operations that weigh the same, the deepest stack says most.
uint64_t xla_text_stack(struct described *described, uint64_t caller, const char *locations,
                        const char *hlo) {
  const char *path[MAX_DEPTH], *best[MAX_DEPTH];
  size_t depth = 0, best_depth = 0;
  int best_weight = 0;
  for (const char *line = locations; *line; line = next_line(line)) {
    size_t dashes = strspn(line, "-");
    if (*line == '\n' || (depth = MIN(dashes ?: depth + 1, depth + 1)) > MAX_DEPTH) {
      depth = MIN(depth, MAX_DEPTH);
      continue;
    }
    path[depth - 1] = line;
    int weight = weight_of(line, strchrnul(line, '\n'), hlo);
    if (weight < best_weight || (weight == best_weight && depth < best_depth)) continue;
    best_weight = weight, best_depth = depth;
    memcpy(best, path, depth * sizeof *path);
  }
  for (size_t i = 0; i < best_depth; i++) caller = add_frame(described, caller, best[i]);
  return caller;
}

// A parameter reads "param_0.1 = bf16[8,1024]{1,0} parameter(0)". The instruction's own computation
// comes last, after those that it calls in turn.
static void list_parameters(const char *called, char text[MAX_SHAPES_BYTES]) {
  struct {
    const char *start;
    int length;
  } found[MAX_INPUTS] = {};
  for (const char *line = called, *end; *line; line = next_line(line)) {
    if ((end = strchrnul(line, '\n')) > line && end[-1] == '{') memset(found, 0, sizeof found);
    const char *parameter =
                   memmem(line, (size_t)(end - line), " parameter(", strlen(" parameter(")),
               *type = parameter ? memmem(line, (size_t)(parameter - line), " = ", strlen(" = "))
                                 : nullptr;
    unsigned long number =
        type ? strtoul(parameter + strlen(" parameter("), nullptr, 10) : MAX_INPUTS;
    if (number >= MAX_INPUTS) continue;
    type += strlen(" = ");
    size_t length = strspn(type, "abcdefghijklmnopqrstuvwxyz0123456789[,");
    if (type[length] == ']' && length + 2 < MAX_SHAPES_BYTES / MAX_INPUTS)
      found[number].start = type, found[number].length = (int)length + 1;
  }
  *text = 0;
  for (size_t i = 0, at = 0; i < MAX_INPUTS; i++)
    if (found[i].start)
      at += (size_t)snprintf(text + at, MAX_SHAPES_BYTES - at, "%s%.*s", at ? " " : "",
                             found[i].length, found[i].start);
}

// The title reads "Thunk:#name=jvp(Model)/Dense_0/dot_general,hlo_op=gemm_fusion_dot.4#".
uint64_t xla_text_operator(struct described *described, const char *title, const char *called) {
  const char *instruction = strstr(title, "hlo_op=");
  if (!instruction) return 0;
  instruction += strlen("hlo_op=");
  size_t length = strcspn(instruction, ".,#");
  char name[NAME_BYTES], inputs[MAX_SHAPES_BYTES];
  snprintf(name, sizeof name, "%.*s", (int)MIN(length, NAME_BYTES - 1), instruction);
  list_parameters(called, inputs);
  return described_operator(described, name, inputs).key;
}
