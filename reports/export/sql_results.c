// Fills the ordinary SQL tables: kernels and their stalls from the results, and copies of the
// trace's small tables. Values are rounded as in the JSON, so both formats give the same numbers.
#include "reports/export/sql_results.h"

#include "reports/labels.h"
#include "reports/value.h"
#include "schema/base/escape.h"

#include <stdlib.h>

// Each row gives a column of the table `kernels`, and its value in terms of insert_kernel's locals.
#define KERNELS_TABLE(X)                                                                           \
  X(id, value_integer(id))                                                                         \
  X(short_name, value_text(kernel->function->short_name))                                          \
  X(library, value_text(kernel->function->library))                                                \
  X(launched_by, value_text(kernel->stats->launched_by))                                           \
  X(device, value_integer(config->device))                                                         \
  X(grid_x, value_integer(has_grid ? config->grid_x : UNKNOWN))                                    \
  X(grid_y, value_integer(has_grid ? config->grid_y : UNKNOWN))                                    \
  X(grid_z, value_integer(has_grid ? config->grid_z : UNKNOWN))                                    \
  X(block_x, value_integer(has_block ? config->block_x : UNKNOWN))                                 \
  X(block_y, value_integer(has_block ? config->block_y : UNKNOWN))                                 \
  X(block_z, value_integer(has_block ? config->block_z : UNKNOWN))                                 \
  X(registers, value_integer(config->registers))                                                   \
  X(shared_bytes, value_integer(config_shared_bytes(config)))                                      \
  X(launches, value_integer(kernel->stats->whole_run.launches))                                    \
  X(total_ns, value_integer(recorded_ns(&kernel->stats->whole_run)))                               \
  X(median_ns, value_integer(kernel->stats->median_ns))                                            \
  X(budget, value_text(budget_labels[verdict->budget].name))                                       \
  X(resource, value_text(labels_limiting_resource(verdict, kernel->stalls)))                       \
  X(basis, value_text(basis_names[verdict->basis]))                                                \
  X(share_of_peak, value_real(verdict->share_of_peak))                                             \
  X(near_tie, value_text(labels_near_tie(verdict)))                                                \
  X(coverage, value_real(kernel->coverage))                                                        \
  X(uncertainty, value_real(kernel->uncertainty))                                                  \
  X(serial_fraction, value_real(kernel->serial_fraction))                                          \
  X(occupancy_theoretical, value_real(kernel->occupancy.theoretical))                              \
  X(occupancy_achieved, value_real(kernel->occupancy.achieved))                                    \
  X(occupancy_limiter, value_text(labels_first_limiter(&kernel->occupancy)))                       \
  X(throughput_dram, value_real(kernel->throughput.dram))                                          \
  X(throughput_l2, value_real(kernel->throughput.l2))                                              \
  X(throughput_l1, value_real(kernel->throughput.l1))                                              \
  X(throughput_sm, value_real(kernel->throughput.sm))                                              \
  X(dram_bytes_per_launch, value_rounded(kernel->dram_bytes_per_launch))                           \
  X(dram_gb_per_s, value_real(kernel->dram_gb_per_s))                                              \
  X(flops_per_byte, value_real(roofline->known ? roofline->flops_per_byte : NAN))                  \
  X(share_of_roof, value_real(roofline->known ? roofline->share_of_roof : NAN))                    \
  X(leading_stall, value_text(leading ? leading->reason : nullptr))                                \
  X(name, value_text(kernel->function->name))
#define NAME_OF(name, value) #name,
#define VALUE_OF(name, value) value,

// An id, and then the columns of the widest of the trace's tables.
enum { MAX_TRACE_COLUMNS = 1 + sizeof(union row) / sizeof(int64_t) };

// Fills one table after another. After the first failure it keeps that status and does no more.
struct filler {
  sqlite3 *db;
  sqlite3_stmt *insert; // into the current table
  int status;
};

// If the table is `keyed`, its first column is the primary key, which makes joins on it fast.
static void begin_table(struct filler *filler, const char *name, const char *const columns[],
                        size_t count, bool keyed) {
  if (filler->status) return;
  sqlite3_str *create = sqlite3_str_new(filler->db), *insert = sqlite3_str_new(filler->db);
  sqlite3_str_appendf(create, "CREATE TABLE %s(", name);
  sqlite3_str_appendf(insert, "INSERT INTO %s VALUES(", name);
  for (size_t i = 0; i < count; i++) {
    sqlite3_str_appendf(create, "%s%s%s", columns[i], keyed && !i ? " INTEGER PRIMARY KEY" : "",
                        i + 1 < count ? ", " : ")");
    sqlite3_str_appendf(insert, "?%s", i + 1 < count ? ", " : ")");
  }
  char *create_sql = sqlite3_str_finish(create), *insert_sql = sqlite3_str_finish(insert);
  sqlite3_finalize(filler->insert);
  filler->insert = nullptr;
  filler->status = create_sql && insert_sql
                       ? sqlite3_exec(filler->db, create_sql, nullptr, nullptr, nullptr)
                       : SQLITE_NOMEM;
  if (!filler->status)
    filler->status = sqlite3_prepare_v2(filler->db, insert_sql, -1, &filler->insert, nullptr);
  sqlite3_free(create_sql);
  sqlite3_free(insert_sql);
}

static int bind_value(sqlite3_stmt *insert, int place, struct value value) {
  char digits[VALUE_DIGITS_BYTES];
  switch (value.type) {
  case VALUE_BOOLEAN:
  case VALUE_INTEGER: return sqlite3_bind_int64(insert, place, value.integer);
  case VALUE_REAL:
  case VALUE_ROUNDED:
    return sqlite3_bind_double(insert, place, strtod(value_digits(value, digits), nullptr));
  case VALUE_TEXT: {
    char *utf8 = escape_copy(value.text, true);
    return utf8 ? sqlite3_bind_text(insert, place, utf8, -1, free) : SQLITE_NOMEM;
  }
  default: return sqlite3_bind_null(insert, place);
  }
}

static void insert_row(struct filler *filler, const struct value values[], size_t count) {
  for (size_t i = 0; !filler->status && i < count; i++)
    filler->status = bind_value(filler->insert, (int)i + 1, values[i]);
  if (filler->status) return;
  sqlite3_step(filler->insert);
  filler->status = sqlite3_reset(filler->insert);
}

static void insert_kernel(struct filler *filler, int64_t id, const struct kernel *kernel) {
  const struct config *config = kernel->config;
  const struct verdict *verdict = &kernel->verdict;
  const struct roofline *roofline = &kernel->roofline;
  const struct stall_share *leading = kernel->stalls->leading;
  bool has_grid = config_blocks(config), has_block = config_threads(config);
  const struct value row[] = {KERNELS_TABLE(VALUE_OF)};
  insert_row(filler, row, COUNT_OF(row));
}

static void fill_kernels(struct filler *filler, const struct results *results) {
  static const char *const columns[] = {KERNELS_TABLE(NAME_OF)};
  begin_table(filler, "kernels", columns, COUNT_OF(columns), true);
  for (size_t i = 0; i < results->kernels.count; i++)
    insert_kernel(filler, (int64_t)i, &results->kernels.items[i]);
}

static void fill_stalls(struct filler *filler, const struct results *results) {
  static const char *const columns[] = {"kernel", "reason", "share"};
  begin_table(filler, "stalls", columns, COUNT_OF(columns), false);
  for (size_t i = 0; i < results->kernels.count; i++) {
    const struct stall_mix *mix = results->kernels.items[i].stalls;
    for (size_t k = 0; k < mix->shares.count; k++) {
      const struct value row[] = {value_integer((int64_t)i),
                                  value_text(mix->shares.items[k].reason),
                                  value_real(mix->shares.items[k].share)};
      insert_row(filler, row, COUNT_OF(row));
    }
  }
}

static struct value text_of(const struct results *results, const int64_t *string) {
  return value_text(string ? tables_string(results->tables, *string) : nullptr);
}

static void fill_sites(struct filler *filler, const struct results *results) {
  static const char *const columns[] = {"id",       "file",     "line",     "function",
                                        "own_file", "own_line", "operator", "inputs",
                                        "inferred", "backward", "idle_ns",  "frame"};
  begin_table(filler, "sites", columns, COUNT_OF(columns), true);
  for (size_t id = 0; id < results->sites.sites.count; id++) {
    const struct site_entry *site = &results->sites.sites.items[id];
    const struct frame *line = site->line ? site->line->frame : nullptr,
                       *own = site->line ? site->line->own : nullptr;
    const struct value row[] = {value_integer((int64_t)id),
                                text_of(results, line ? &line->file : nullptr),
                                value_integer(line ? line->line : UNKNOWN),
                                text_of(results, line ? &line->function : nullptr),
                                text_of(results, own ? &own->file : nullptr),
                                value_integer(own ? own->line : UNKNOWN),
                                value_text(site->use->name),
                                value_text(site->use->inputs),
                                value_boolean(site->row->inferred),
                                value_boolean(site->row->backward),
                                value_integer(idle_ns(site->costs.idle_ns)),
                                value_integer(site->row->frame)};
    insert_row(filler, row, COUNT_OF(row));
  }
}

static void fill_frames(struct filler *filler, const struct results *results) {
  static const char *const columns[] = {"id", "caller", "file", "line", "function", "kind"};
  static const char *const kinds[CODE_KIND_COUNT] = {"own", "package", "framework"};
  begin_table(filler, "frames", columns, COUNT_OF(columns), true);
  for (int64_t id = 0; id < (int64_t)results->tables->of[TABLE_FRAMES].count; id++) {
    const struct frame *frame = tables_row(results->tables, TABLE_FRAMES, id);
    const struct value row[] = {value_integer(id),
                                value_integer(frame->caller),
                                text_of(results, &frame->file),
                                value_integer(frame->line),
                                text_of(results, &frame->function),
                                value_text(kinds[frame->kind])};
    insert_row(filler, row, COUNT_OF(row));
  }
}

static void fill_trace_table(struct filler *filler, const struct tables *tables, enum table table) {
  const struct layout *layout = &table_layouts[table];
  size_t count = 1 + layout->column_count;
  const char *columns[MAX_TRACE_COLUMNS] = {"id"};
  for (size_t i = 1; i < count; i++) columns[i] = layout->columns[i - 1].name;
  begin_table(filler, layout->name, columns, count, true);
  for (int64_t id = 0; id < (int64_t)tables->of[table].count; id++) {
    struct value row[MAX_TRACE_COLUMNS] = {value_integer(id)};
    for (size_t i = 1; i < count; i++)
      row[i] = value_of_column(&layout->columns[i - 1], tables_row(tables, table, id));
    insert_row(filler, row, count);
  }
}

static void fill_notes(struct filler *filler, const struct results *results) {
  static const char *const columns[] = {"text"};
  begin_table(filler, "notes", columns, COUNT_OF(columns), false);
  for (size_t i = 0; i < results->notes.count; i++) {
    const struct value row[] = {value_text(results->notes.items[i])};
    insert_row(filler, row, COUNT_OF(row));
  }
}

int sql_results_create(sqlite3 *db, const struct results *results) {
  struct filler filler = {db, .status = sqlite3_exec(db, "BEGIN", nullptr, nullptr, nullptr)};
  fill_kernels(&filler, results);
  fill_stalls(&filler, results);
  fill_sites(&filler, results);
  fill_frames(&filler, results);
  fill_trace_table(&filler, results->tables, TABLE_RUN);
  fill_trace_table(&filler, results->tables, TABLE_DEVICES);
  fill_trace_table(&filler, results->tables, TABLE_PROCESSES);
  fill_notes(&filler, results);
  sqlite3_finalize(filler.insert);
  return filler.status ?: sqlite3_exec(db, "COMMIT", nullptr, nullptr, nullptr);
}
