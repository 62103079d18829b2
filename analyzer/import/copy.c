// Copies one trace into another, and renumbers ids as the layouts of rows and records direct.
#include "analyzer/import/copy.h"

#include "schema/base/array.h"

#include <stdlib.h>
#include <string.h>

struct copying {
  struct temp_trace *trace;
  const struct record_filter *filter;
  int64_t shift_ns, *ids[TABLE_COUNT]; // the new id of each source row
  struct left_out {
    uint64_t launches, total_ns;
  } *left_out; // the launches that the filter dropped, by launch config
};

static void renumber(const struct copying *copying, const struct layout *layout, void *row) {
  for (const struct column *column = layout->columns;
       column < layout->columns + layout->column_count; column++)
    if (column->type == COLUMN_ID && column_integer(column, row) != UNKNOWN)
      *(int64_t *)((char *)row + column->offset) =
          copying->ids[column->target][column_integer(column, row)];
}

static int64_t copy_row(const struct copying *copying, const struct tables *tables,
                        enum table table, int64_t id) {
  struct writer *writer = copying->trace->writer;
  if (table == TABLE_STRINGS) return writer_string(writer, tables_string(tables, id));
  if (table == TABLE_NOTES) {
    const struct note *note = tables_row(tables, table, id);
    writer_note(writer, note->topic, note->text ?: "");
    return 0;
  }
  union row row;
  memcpy(&row, tables_row(tables, table, id), table_layouts[table].size);
  renumber(copying, &table_layouts[table], &row);
  // The writer counts timed launches again as their records are copied.
  if (table == TABLE_CONFIGS)
    row.config.launches = row.config.untimed_launches, row.config.total_ns = 0;
  if (table == TABLE_WINDOWS) {
    row.window.start_ns = MIN(row.window.start_ns + copying->shift_ns, TRACE_MAX_NS);
    row.window.end_ns = MIN(row.window.end_ns + copying->shift_ns, TRACE_MAX_NS);
  }
  return writer_append(writer, table, &row);
}

static bool copy_tables(struct copying *copying, const struct tables *tables) {
  for (enum table table = TABLE_RUN + 1; table < TABLE_COUNT; table++) {
    int64_t *ids = copying->ids[table] = calloc(tables->of[table].count + 1, sizeof *ids);
    if (!ids) return false;
    for (size_t id = 0; id < tables->of[table].count; id++)
      if ((ids[id] = copy_row(copying, tables, table, (int64_t)id)) == UNKNOWN) return false;
  }
  return true;
}

static bool copy_record(void *context, enum record_kind kind, const void *record,
                        struct error *error) {
  const struct copying *copying = context;
  const struct record_filter *filter = copying->filter;
  if (filter && filter->keeps && !filter->keeps(filter->context, kind, record)) {
    const struct kernel_record *kernel = record;
    if (kind != RECORD_KERNEL) return true;
    copying->left_out[kernel->config].launches++;
    copying->left_out[kernel->config].total_ns += (uint64_t)(kernel->end_ns - kernel->start_ns);
    return true;
  }
  struct sample_record largest;
  memcpy(&largest, record, record_layouts[kind].size);
  renumber(copying, &record_layouts[kind], &largest);
  largest.start_ns += copying->shift_ns, largest.end_ns += copying->shift_ns;
  bool stored;
  return (!filter || !filter->edit || filter->edit(filter->context, kind, &largest, error)) &&
         temp_trace_record(copying->trace, kind, &largest, &stored, error) &&
         (stored || FAIL(error, "its records last for months, or memory ran out"));
}

// Copying recomputes each launch config's totals, which would hide damage. So the copied and the
// dropped launches must add up to the totals that the source states.
static bool check_totals(const struct copying *copying, const struct tables *tables,
                         struct error *error) {
  for (size_t id = 0; id < tables->of[TABLE_CONFIGS].count; id++) {
    const struct config *stated = tables_row(tables, TABLE_CONFIGS, (int64_t)id),
                        *counted = tables_row(writer_tables(copying->trace->writer), TABLE_CONFIGS,
                                              copying->ids[TABLE_CONFIGS][id]);
    if ((uint64_t)(stated->launches - counted->launches) != copying->left_out[id].launches ||
        (uint64_t)(stated->total_ns - counted->total_ns) != copying->left_out[id].total_ns)
      return FAIL(error, "damaged: the launches of configuration %zu do not add up to its totals",
                  id);
  }
  return true;
}

bool copy_trace(struct temp_trace *trace, struct reader *reader, int64_t shift_ns,
                const struct record_filter *filter, struct error *error) {
  const struct tables *tables = reader_tables(reader);
  const struct run *run = tables_row(tables, TABLE_RUN, 0);
  struct copying copying = {
      trace, filter, shift_ns,
      .left_out = calloc(tables->of[TABLE_CONFIGS].count + 1, sizeof(struct left_out))};
  bool copied = ((copying.left_out && copy_tables(&copying, tables)) || FAIL_MEMORY(error)) &&
                reader_scan(reader, ~0U, copy_record, &copying, error) &&
                check_totals(&copying, tables, error);
  for (enum table table = 0; table < TABLE_COUNT; table++) free(copying.ids[table]);
  free(copying.left_out);
  trace->end_ns = MAX(trace->end_ns, MIN(run->end_ns + shift_ns, TRACE_MAX_NS));
  return copied;
}
