// Values are picked from the JSON's objects, so that every format gives the same figures.
#include "reports/export/sql_results.h"

#include "reports/json/kernel.h"
#include "schema/base/error.h"

#include <stdlib.h>

// Each is a column's name, and where in a kernel's object its value is if not under that name.
static const struct pick {
  const char *name, *pointer;
} kernel_columns[] = {{"id"},
                      {"short_name"},
                      {"library"},
                      {"launched_by"},
                      {"device"},
                      {"grid_x", "/grid/0"},
                      {"grid_y", "/grid/1"},
                      {"grid_z", "/grid/2"},
                      {"block_x", "/block/0"},
                      {"block_y", "/block/1"},
                      {"block_z", "/block/2"},
                      {"registers"},
                      {"shared_bytes"},
                      {"launches"},
                      {"total_ns"},
                      {"median_ns"},
                      {"budget"},
                      {"resource"},
                      {"basis"},
                      {"share_of_peak"},
                      {"near_tie"},
                      {"coverage"},
                      {"uncertainty"},
                      {"serial_fraction"},
                      {"occupancy_theoretical", "/occupancy/theoretical"},
                      {"occupancy_achieved", "/occupancy/achieved"},
                      {"occupancy_limiter", "/occupancy/limiter"},
                      {"throughput_dram", "/throughput/dram"},
                      {"throughput_l2", "/throughput/l2"},
                      {"throughput_l1", "/throughput/l1"},
                      {"throughput_sm", "/throughput/sm"},
                      {"dram_bytes_per_launch"},
                      {"dram_gb_per_s"},
                      {"flops_per_byte", "/roofline/flops_per_byte"},
                      {"share_of_roof", "/roofline/share_of_roof"},
                      {"leading_stall"},
                      {"name"}},
  stall_columns[] = {{"kernel"}, {"reason"}, {"share"}}, note_columns[] = {{"text"}};

struct filler {
  sqlite3 *db;
  sqlite3_stmt *insert;
  const struct pick *picks;
  size_t count;
  int status;
};

// A whole number as the first column is declared the key, so that joins on it are quick.
static void begin_table(struct filler *filler, const char *name, const struct pick *picks,
                        size_t count, bool keyed) {
  sqlite3_str *create = sqlite3_str_new(filler->db), *insert = sqlite3_str_new(filler->db);
  sqlite3_str_appendf(create, "CREATE TABLE %s(", name);
  sqlite3_str_appendf(insert, "INSERT INTO %s VALUES(", name);
  for (size_t i = 0; i < count; i++) {
    sqlite3_str_appendf(create, "%s%s%s", picks[i].name, keyed && !i ? " INTEGER PRIMARY KEY" : "",
                        i + 1 < count ? ", " : ")");
    sqlite3_str_appendf(insert, "?%s", i + 1 < count ? ", " : ")");
  }
  char *create_sql = sqlite3_str_finish(create), *insert_sql = sqlite3_str_finish(insert);
  sqlite3_finalize(filler->insert);
  *filler = (struct filler){filler->db, NULL, picks, count,
                            create_sql && insert_sql ? filler->status : SQLITE_NOMEM};
  filler->status = filler->status ?: sqlite3_exec(filler->db, create_sql, NULL, NULL, NULL) ?: sqlite3_prepare_v2(filler->db, insert_sql, -1, &filler->insert, NULL);
  sqlite3_free(create_sql);
  sqlite3_free(insert_sql);
}

static void bind(sqlite3_stmt *insert, int place, json_object *value) {
  switch (json_object_get_type(value)) {
  case json_type_string:
    sqlite3_bind_text(insert, place, json_object_get_string(value), -1, SQLITE_STATIC);
    break;
  case json_type_int: sqlite3_bind_int64(insert, place, json_object_get_int64(value)); break;
  case json_type_double:
    sqlite3_bind_double(insert, place, strtod(json_object_get_userdata(value), NULL));
    break;
  default: sqlite3_bind_null(insert, place);
  }
}

// Frees the object.
static void add_row(struct filler *filler, json_object *row) {
  if (!document_is_whole()) filler->status = SQLITE_NOMEM;
  for (size_t i = 0; !filler->status && i < filler->count; i++) {
    json_object *value = NULL;
    if (!filler->picks[i].pointer)
      value = json_object_object_get(row, filler->picks[i].name);
    else if (!ENOUGH_MEMORY_FOR(
                 value = json_pointer_get(row, filler->picks[i].pointer, &value) ? NULL : value))
      filler->status = SQLITE_NOMEM;
    bind(filler->insert, (int)i + 1, value);
  }
  if (!filler->status) {
    sqlite3_step(filler->insert);
    filler->status = sqlite3_reset(filler->insert);
  }
  json_object_put(row);
}

static void add_kernels(struct filler *filler, const struct results *results) {
  begin_table(filler, "kernels", kernel_columns, COUNT_OF(kernel_columns), true);
  for (size_t i = 0; i < results->kernels.count; i++) {
    const struct kernel *kernel = &results->kernels.items[i];
    json_object *row = new_document();
    json_kernel_set(row, kernel);
    set(row, "id", integer((int64_t)i));
    set(row, "leading_stall",
        string(kernel->stalls->leading ? kernel->stalls->leading->reason : NULL));
    add_row(filler, row);
  }
  begin_table(filler, "stalls", stall_columns, COUNT_OF(stall_columns), false);
  for (size_t i = 0; i < results->kernels.count; i++) {
    const struct stall_mix *mix = results->kernels.items[i].stalls;
    for (size_t k = 0; k < mix->shares.count; k++) {
      json_object *row = new_document();
      set(row, "kernel", integer((int64_t)i));
      set(row, "reason", string(mix->shares.items[k].reason));
      set(row, "share", number(mix->shares.items[k].share));
      add_row(filler, row);
    }
  }
}

static void add_trace_table(struct filler *filler, const struct tables *tables, enum table table) {
  const struct layout *layout = &table_layouts[table];
  struct pick picks[sizeof(union row) / sizeof(int64_t) + 1] = {{"id"}};
  for (size_t i = 0; i < layout->column_count; i++) picks[i + 1].name = layout->columns[i].name;
  begin_table(filler, layout->name, picks, layout->column_count + 1, true);
  for (int64_t id = 0; id < (int64_t)tables->of[table].count; id++) {
    json_object *row = new_document();
    set(row, "id", integer(id));
    set_columns(row, table, tables_row(tables, table, id));
    add_row(filler, row);
  }
  filler->picks = NULL;
}

int result_tables_create(sqlite3 *db, const struct results *results) {
  struct filler filler = {db, .status = sqlite3_exec(db, "BEGIN", NULL, NULL, NULL)};
  add_kernels(&filler, results);
  add_trace_table(&filler, results->tables, TABLE_RUN);
  add_trace_table(&filler, results->tables, TABLE_DEVICES);
  add_trace_table(&filler, results->tables, TABLE_PROCESSES);
  begin_table(&filler, "notes", note_columns, COUNT_OF(note_columns), false);
  for (size_t i = 0; i < results->notes.count; i++) {
    json_object *row = new_document();
    set(row, "text", string(results->notes.items[i]));
    add_row(&filler, row);
  }
  sqlite3_finalize(filler.insert);
  return filler.status ?: sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
}
