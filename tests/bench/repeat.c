// Makes a long trace of a real one. Usage: repeat FROM TO LAUNCHES
// The middle half of the launches is played over and over. Samples stay in the first round.
#include "schema/base/array.h"
#include "schema/reader.h"
#include "schema/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct repeating {
  struct writer *writer;
  struct kernel_record first, last;
  int64_t seen, launches, round;
};

// Both ends are launches of one configuration, so that the rounds join as steps do.
static bool find_ends(void *context, enum record_kind kind, const void *record,
                      struct error *error) {
  struct repeating *repeating = context;
  const struct kernel_record *kernel = record;

  if (++repeating->seen < repeating->launches / 4 || repeating->seen > repeating->launches * 3 / 4)
    return true;
  if (!repeating->first.end_ns) repeating->first = *kernel;
  if (kernel->config == repeating->first.config) repeating->last = *kernel;
  return true;
}

static bool copy(void *context, enum record_kind kind, const void *record, struct error *error) {
  const struct repeating *repeating = context;
  struct sample_record largest;
  memcpy(&largest, record, record_layouts[kind].size);
  int64_t *values = (int64_t *)&largest, *correlation = nullptr;
  for (size_t i = 0; i < record_layouts[kind].column_count; i++)
    if (!strcmp(record_layouts[kind].columns[i].name, "correlation")) correlation = &values[i];
  const struct kernel_record *first = &repeating->first, *last = &repeating->last;
  int64_t place = correlation ? *correlation : values[0];
  if (place >= (correlation ? last->correlation : last->start_ns) ||
      (repeating->round &&
       (kind > RECORD_RANGE || place < (correlation ? first->correlation : first->start_ns))))
    return true;
  for (int i = 0; i < 2; i++) values[i] += repeating->round * (last->start_ns - first->start_ns);
  if (correlation) *correlation += repeating->round * (last->correlation - first->correlation);
  return writer_record(repeating->writer, kind, &largest);
}

static bool repeat(struct reader *reader, struct repeating *repeating, int64_t wanted,
                   struct error *error) {
  const struct tables *tables = reader_tables(reader);
  for (enum table table = TABLE_RUN + 1; table < TABLE_COUNT; table++)
    for (size_t id = 0; id < tables->of[table].count; id++)
      writer_append(repeating->writer, table, tables_row(tables, table, (int64_t)id));
  for (size_t id = 0; id < tables->of[TABLE_CONFIGS].count; id++) {
    struct config *config = writer_edit(repeating->writer, TABLE_CONFIGS, (int64_t)id);
    repeating->launches += config->launches;
    config->launches = config->untimed_launches = config->total_ns = 0;
  }
  bool going = reader_scan(reader, 1 << RECORD_KERNEL, find_ends, repeating, error);
  for (; going && repeating->round * repeating->launches / 2 < wanted; repeating->round++)
    going = reader_scan(reader, ~0U, copy, repeating, error) &&
            writer_commit(repeating->writer, false, error);
  return going && writer_commit(repeating->writer, true, error);
}

int main(int argc, char **argv) {
  struct error error = {"usage: repeat FROM TO LAUNCHES"};
  struct reader *reader = argc == 4 ? reader_new(argv[1], &error) : nullptr;
  struct run run =
      reader ? *(struct run *)tables_row(reader_tables(reader), TABLE_RUN, 0) : (struct run){};
  run.chunk_count = 0;
  struct repeating repeating = {reader ? writer_new(argv[2], &run, &error) : nullptr};
  bool done = repeating.writer && repeat(reader, &repeating, strtoll(argv[3], nullptr, 10), &error);
  if (!done) fprintf(stderr, "repeat: %s\n", error.text);
  writer_free(repeating.writer);
  reader_free(reader);
  return !done;
}
