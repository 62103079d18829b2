// Resolves each cubin in a process of its own. CUPTI caches cubins by a weak checksum, so in one
// process it could give one cubin the lines of another. Also, a cubin that crashes CUPTI then loses
// only its own lines.
#include "collector/session/source_lines.h"

#include "collector/cuda/loader.h"
#include "collector/cuda/sass.h"
#include "collector/process/subprocess.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MODULE_TIMEOUT (10 * SECOND)
#define TOTAL_TIMEOUT (30 * SECOND)

struct instruction {
  int64_t offset;
  struct stall stall;
};

struct module {
  char *bytes;
  size_t size;
  ARRAY(struct instruction) instructions;
  struct hashmap index;
};

// These are in memory that the resolving processes share with gpucollect.
struct answer {
  uint32_t line;
  char file[NAME_MAX + 1];
};

struct resolving {
  const struct source_lines *sources;
  const struct tables *tables;
  const char *cupti_path;
  const struct module *module; // the one at hand, with its answers
  struct answer *answers;
};

void source_lines_free(struct source_lines *sources) {
  for (size_t i = 0; i < sources->modules.count; i++) {
    free(sources->modules.items[i].bytes);
    free(sources->modules.items[i].instructions.items);
    hashmap_clear(&sources->modules.items[i].index);
  }
  free(sources->modules.items);
}

int64_t source_lines_begin(struct source_lines *sources, int64_t size) {
  if (size < 1 || size > MAX_CUBIN_BYTES || sources->bytes + (size_t)size > MAX_KEPT_CUBIN_BYTES)
    return UNKNOWN;
  struct module module = {calloc(1, (size_t)size), .size = (size_t)size};
  if (!module.bytes || !ARRAY_PUSH(&sources->modules, module)) {
    free(module.bytes);
    return UNKNOWN;
  }
  sources->bytes += module.size;
  return (int64_t)sources->modules.count - 1;
}

void source_lines_fill(struct source_lines *sources, int64_t place,
                       const struct cubin_message *piece) {
  if (place == UNKNOWN) return;
  struct module *module = &sources->modules.items[place];
  size_t offset = (size_t)piece->offset;
  if (offset < module->size)
    memcpy(module->bytes + offset, piece->bytes, MIN(sizeof piece->bytes, module->size - offset));
}

void source_lines_count(struct source_lines *sources, int64_t place, int64_t offset,
                        const struct stall *stall) {
  if (place == UNKNOWN) return;
  struct module *module = &sources->modules.items[place];
  struct instruction instruction = {offset, *stall};
  size_t key_size = offsetof(struct instruction, stall.samples);
  int64_t at = hashmap_find(&module->index, &instruction, key_size);
  if (at != UNKNOWN)
    module->instructions.items[at].stall.samples += stall->samples;
  else if (ARRAY_PUSH(&module->instructions, instruction))
    hashmap_add(&module->index, &instruction, key_size, (int64_t)module->instructions.count - 1);
}

// Only a file's base name is kept, because reports get shared and a path reveals the machine and
// its user.
static bool resolve_module(void *context) {
  const struct resolving *resolving = context;
  const struct module *module = resolving->module;
  const struct tables *tables = resolving->tables;
  struct answer *answers = resolving->answers;
  struct bytes cubin = {module->bytes, module->size}, code = {};
  for (size_t i = 0; i < module->instructions.count; i++) {
    const struct instruction *instruction = &module->instructions.items[i];
    const char *function = tables_string(tables, instruction->stall.function);
    if (!i || instruction->stall.function != instruction[-1].stall.function)
      code = cubin_code(cubin, function);
    CUpti_GetSassToSourceCorrelationParams *query =
        PARAMS(CUpti_GetSassToSourceCorrelationParams, cubin.start, function, cubin.size,
               .pcOffset = sass_blame(code, (uint64_t)instruction->offset,
                                      tables_string(tables, instruction->stall.reason)));
    if (cupti.cuptiGetSassToSourceCorrelation(query) != CUPTI_SUCCESS || !query->fileName) continue;
    snprintf(answers[i].file, sizeof answers[i].file, "%s", basename(query->fileName));
    answers[i].line = query->lineNumber;
    free(query->fileName);
    free(query->dirName);
  }
  return true;
}

static bool resolve_all(void *context) {
  struct resolving *resolving = context;
  struct error error;
  if (!loader_load_driver(&error) || !loader_open_cupti(resolving->cupti_path, &error))
    return false;
  bool resolved = true;
  for (size_t i = 0; i < resolving->sources->modules.count; i++) {
    resolving->module = &resolving->sources->modules.items[i];
    resolved &= subprocess_run(resolve_module, resolving, MODULE_TIMEOUT);
    resolving->answers += resolving->module->instructions.count;
  }
  return resolved;
}

// Returns whether there was any line.
static bool store(const struct module *module, const struct answer *answers,
                  struct writer *writer) {
  bool any = false;
  for (size_t i = 0; i < module->instructions.count; i++) {
    const struct stall *stall = &module->instructions.items[i].stall;
    if (!answers[i].line) continue;
    struct line key = {stall->device, stall->function, writer_string(writer, answers[i].file),
                       answers[i].line, stall->reason};
    int64_t id = writer_intern(writer, TABLE_LINES, &key, offsetof(struct line, samples));
    if (id != UNKNOWN)
      ((struct line *)writer_edit(writer, TABLE_LINES, id))->samples += stall->samples;
    any = true;
  }
  return any;
}

void source_lines_resolve(const struct source_lines *sources, const char *cupti_path,
                          struct writer *writer) {
  size_t size = 0;
  for (size_t i = 0; i < sources->modules.count; i++)
    size += sources->modules.items[i].instructions.count * sizeof(struct answer);
  if (!size) return;
  struct answer *answers = subprocess_share(size);
  bool resolved = false, any = false;
  if (answers) {
    struct resolving resolving = {sources, writer_tables(writer), cupti_path, .answers = answers};
    resolved = subprocess_run(resolve_all, &resolving, TOTAL_TIMEOUT);
    for (size_t i = 0, at = 0; i < sources->modules.count;
         at += sources->modules.items[i++].instructions.count)
      any |= store(&sources->modules.items[i], answers + at, writer);
    munmap(answers, size);
  }
  if (!resolved || !any)
    writer_note(writer, NOTE_OTHER,
                "Some source lines are missing: cuptiGetSassToSourceCorrelation could not read a "
                "module, or took too long.");
}
