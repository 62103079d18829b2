// Neither profiler gives its messages a code, so they are told apart by their words.
#include "analyzer/import/diagnostics.h"

#include "schema/base/array.h"

#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"

// The list ends with nullptr.
static bool mentions(const char *text, const char *const *parts) {
  while (*parts && !strcasestr(text, *parts)) parts++;
  return *parts;
}

// Healthy runs have these warnings too. They are about what a program does not use, or about data
// that is not imported.
static bool is_routine(const char *text) {
  static const char *const parts[] = {"Does the process use",
                                      "OpenGL",
                                      "Vulkan",
                                      "OS runtime",
                                      "backtrace",
                                      "IP sampl",
                                      "CPU sampl",
                                      "perf event",
                                      "scheduling",
                                      nullptr};
  return mentions(text, parts);
}

static bool tells_of_loss(const char *text, enum severity severity) {
  static const char *const losses[] = {"not all",
                                       "lost",
                                       "dropped",
                                       "incomplete",
                                       "overflow",
                                       "ActivityFlush",
                                       "terminating tracing",
                                       "stopped by GPU profiler",
                                       nullptr};
  static const char *const records[] = {"event", "record", nullptr};
  if (strstr(text, "stopped early? = 1")) return true;
  // Nsight Systems has this doubt about many runs whose ranges are all there.
  if (!mentions(text, losses) || strstr(text, "Not all NVTX events might")) return false;
  bool has_count = strpbrk(text, "123456789");
  // Information must count what was lost, and a path in it may hold any word.
  if (severity == SEVERITY_INFORMATION)
    return has_count && mentions(text, records) && !strchr(text, '/');
  return has_count || !(strstr(text, ": 0") || strcasestr(text, "dropped 0"));
}

// Copies the text as one line, and cuts a long one between two characters.
static void copy_line(char *line, const char *text) {
  size_t length = 0;
  for (; *text && length < MESSAGE_BYTES; text++)
    if ((unsigned char)*text > ' ')
      line[length++] = *text;
    else if (length && line[length - 1] != ' ')
      line[length++] = ' ';
  if ((*text & 0xc0) == 0x80)
    while (length && (line[--length] & 0xc0) == 0x80) continue;
  while (length && line[length - 1] == ' ') length--;
  snprintf(line + length, sizeof "...", "%s", *text ? "..." : "");
}

// A message comes again for each process or buffer, with other numbers in it.
static bool is_same_but_for_numbers(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, DIGITS), b += strspn(b, DIGITS);
    if (*a != *b || !*a) return *a == *b;
  }
}

void diagnostics_add(struct diagnostics *diagnostics, enum severity severity, const char *text,
                     bool uses_gpu) {
  static const char *const cuda[] = {"CUDA", "CUPTI", nullptr};
  bool is_loss = uses_gpu && tells_of_loss(text, severity);
  if ((!is_loss && severity == SEVERITY_INFORMATION) || is_routine(text)) return;
  struct kept_messages *kept = &diagnostics->groups[is_loss                      ? GROUP_LOSSES
                                                    : severity == SEVERITY_ERROR ? GROUP_ERRORS
                                                                                 : GROUP_WARNINGS];
  char line[sizeof *kept->texts];
  copy_line(line, text);
  if (!*line) return;
  for (size_t i = 0; i < kept->count; i++)
    if (is_same_but_for_numbers(kept->texts[i], line)) return;
  if (kept->count == MESSAGES_PER_GROUP) {
    diagnostics->has_more = true;
    return;
  }
  memcpy(kept->texts[kept->count++], line, strlen(line) + 1);
  diagnostics->blames_cuda |= mentions(line, cuda);
}

void diagnostics_write(const struct diagnostics *diagnostics, const char *profiler,
                       struct writer *writer) {
  static const char *const verbs[GROUP_COUNT] = {[GROUP_LOSSES] = "may have lost events",
                                                 [GROUP_ERRORS] = "reported an error",
                                                 [GROUP_WARNINGS] = "warned"};
  char note[2 * MESSAGE_BYTES];
  for (enum message_group group = 0; group < GROUP_COUNT; group++)
    for (size_t i = 0; i < diagnostics->groups[group].count; i++) {
      snprintf(note, sizeof note, "%s %s: \"%s\"", profiler, verbs[group],
               diagnostics->groups[group].texts[i]);
      writer_note(writer, group == GROUP_LOSSES ? NOTE_LOST : NOTE_OTHER, note);
    }
  if (!diagnostics->has_more) return;
  snprintf(note, sizeof note, "%s left more messages in the file than are shown here.", profiler);
  writer_note(writer, NOTE_OTHER, note);
}
