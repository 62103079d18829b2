// An export has the function and the binary of each frame, but no line.
#include "analyzer/import/nsys/call_chains.h"

#include "schema/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct chain_frame {
  int64_t chain, depth, symbol, module;
};

struct reading {
  struct builder *builder;
  ARRAY(struct chain_frame) frames;
};

static void add_frame(void *context, const struct nsys_row *row) {
  enum { CHAIN, DEPTH, SYMBOL, MODULE, UNRESOLVED, SPECIAL };
  struct reading *reading = context;
  const int64_t *values = row->values;
  if (values[UNRESOLVED] <= 0 && values[SPECIAL] <= 0 &&
      !ARRAY_PUSH(&reading->frames, (struct chain_frame){values[CHAIN], values[DEPTH],
                                                         values[SYMBOL], values[MODULE]}))
    builder_fail(reading->builder, "out of memory");
}

// The innermost frame has depth 0.
static int compare_frames(const void *left, const void *right) {
  const struct chain_frame *a = left, *b = right;
  return COMPARE(a->chain, b->chain) ?: COMPARE(b->depth, a->depth);
}

// The parameters are the last parentheses, since a name may have "(anonymous namespace)" in it.
static int length_of_name(const char *symbol) {
  const char *at = strrchr(symbol, ')');
  for (int depth = 1; at && at > symbol && depth;) at--, depth += (*at == ')') - (*at == '(');
  return (int)(at && at > symbol ? (size_t)(at - symbol) : strlen(symbol));
}

void call_chains_read(sqlite3 *db, struct builder *builder, nsys_text_reader *read_text,
                      void *context, struct hashmap *sites) {
  struct reading reading = {builder};
  nsys_read(db, builder, "CUDA_CALLCHAINS", "id stackDepth symbol module unresolved specialEntry",
            add_frame, &reading);
  array_sort(reading.frames.items, reading.frames.count, sizeof(struct chain_frame),
             compare_frames);
  struct site site = {UNKNOWN, UNKNOWN, UNKNOWN};
  for (size_t i = 0; i < reading.frames.count && !builder->failed; i++) {
    const struct chain_frame *frame = &reading.frames.items[i];
    const char *symbol = read_text(context, frame->symbol);
    char function[256];
    snprintf(function, sizeof function, "%.*s", length_of_name(symbol), symbol);
    site.frame = frames_add_native(builder->trace.writer, site.frame,
                                   frames_shorten(read_text(context, frame->module), nullptr),
                                   function, UNKNOWN);
    if (site.frame == UNKNOWN || (i + 1 < reading.frames.count && frame[1].chain == frame->chain))
      continue;
    if (!hashmap_add(sites, &frame->chain, sizeof frame->chain,
                     writer_intern(builder->trace.writer, TABLE_SITES, &site, sizeof site)))
      builder_fail(builder, "out of memory");
    site.frame = UNKNOWN;
  }
  free(reading.frames.items);
}
