// Imports the SQLite export of Nsight Systems. Only the strings that imported records
// refer to are read, so the environment variables that an export also holds cannot reach a report.
#include "analyzer/import/importers.h"

#include "analyzer/import/nsys/call_chains.h"
#include "schema/names.h"
#include "schema/open.h"

#include <stdlib.h>
#include <string.h>

// A global id holds a thread id in its low 24 bits, and a pid in the next 24.
enum { ID_BITS = 24, ID_MASK = (1 << ID_BITS) - 1 };
// Correlation ids count from 1, so an export with one of the first ids includes the program's
// start.
enum { EARLY_CORRELATION = 100 };

#define WORK_COLUMNS "start end deviceId streamId correlationId globalPid "
enum { START, END, DEVICE, STREAM, CORRELATION, GLOBAL_PID, OWN };

struct export {
  sqlite3 *db, *strings_db; // Strings need their own connection while a thread reads from `db`.
  sqlite3_stmt *find_string;
  struct builder builder;
  struct hashmap strings, streams; // from the export's ids to ours
  struct hashmap gpus; // from a pid and a CUDA device number to a GPU id; pid 0 matches any
  struct hashmap queuing_threads; // the global ids of the threads that launch or copy
  struct hashmap idle_processes;  // the pids that are said to have no CUDA events
  struct hashmap chain_sites,
      call_sites; // to sites, from call chains and from a pid and a correlation id
  int64_t last_ns, last_queuing_thread;
  bool has_start, has_whole_graphs;
  char text[TRACE_MAX_TEXT_BYTES + 1];
};

static void remember(struct export *export, struct hashmap *map, const int64_t *key, size_t count,
                     int64_t value) {
  if (hashmap_find(map, key, count * sizeof *key) == UNKNOWN &&
      !hashmap_add(map, key, count * sizeof *key, value))
    builder_fail(&export->builder, "out of memory");
}

static int64_t intern(struct export *export, const char *text) {
  size_t length = MIN(range_name_length(text), TRACE_MAX_TEXT_BYTES);
  *(char *)mempcpy(export->text, text, length) = 0;
  return builder_string(&export->builder, export->text);
}

// Translates a string id of the export into one of ours.
static int64_t string_of(struct export *export, int64_t id) {
  int64_t ours = hashmap_find(&export->strings, &id, sizeof id);
  if (ours != UNKNOWN) return ours;
  sqlite3_bind_int64(export->find_string, 1, id);
  const unsigned char *text = sqlite3_step(export->find_string) == SQLITE_ROW
                                  ? sqlite3_column_text(export->find_string, 0)
                                  : nullptr;
  ours = intern(export, text ? (const char *)text : "(no name)");
  if (sqlite3_reset(export->find_string))
    builder_fail(&export->builder, "damaged: table StringIds cannot be read; export it again");
  remember(export, &export->strings, &id, 1, ours);
  return ours;
}

static int64_t pid_of(int64_t global_id) {
  return global_id < 0 ? UNKNOWN : global_id >> ID_BITS & ID_MASK;
}

static int64_t process_of(struct export *export, int64_t global_id) {
  return builder_process(&export->builder, global_id >> ID_BITS, pid_of(global_id));
}

static void map_by_process(void *export, const struct nsys_row *row) {
  remember(export, &((struct export *)export)->gpus, row->values, 2, row->values[2]);
}

static void map_by_gpu(void *export, const struct nsys_row *row) {
  int64_t id = row->values[0], number = row->values[1];
  remember(export, &((struct export *)export)->gpus,
           (int64_t[]){0, number == UNKNOWN ? id : number}, 2, id);
}

static const char *text_of(void *context, int64_t id) {
  struct export *export = context;
  return tables_string(writer_tables(export->builder.trace.writer), string_of(export, id));
}

static void map_call(void *context, const struct nsys_row *row) {
  enum { THREAD, CALL_CORRELATION, CHAIN };
  struct export *export = context;
  int64_t site = hashmap_find(&export->chain_sites, &row->values[CHAIN], sizeof(int64_t));
  if (site != UNKNOWN)
    remember(export, &export->call_sites,
             (int64_t[]){pid_of(row->values[THREAD]), row->values[CALL_CORRELATION]}, 2, site);
}

static int64_t site_of(const struct export *export, int64_t global_id, int64_t correlation) {
  return hashmap_find(&export->call_sites, (int64_t[]){pid_of(global_id), correlation},
                      sizeof(int64_t[2]));
}

static int64_t stream_of(struct export *export, const struct nsys_row *row) {
  const int64_t *values = row->values, key[] = {values[GLOBAL_PID], values[DEVICE], values[STREAM]};
  export->last_ns = MAX(export->last_ns, values[END]);
  int64_t id = hashmap_find(&export->streams, key, sizeof key), number = values[DEVICE];
  if (id != UNKNOWN) return id;
  int64_t gpu = hashmap_find(&export->gpus, (int64_t[]){pid_of(values[GLOBAL_PID]), number},
                             sizeof(int64_t[2]));
  if (gpu == UNKNOWN) gpu = hashmap_find(&export->gpus, (int64_t[]){0, number}, sizeof(int64_t[2]));
  // A device that no table describes gets a key that cannot collide with a real GPU id.
  int64_t device = builder_device(
      &export->builder, (struct builder_device){gpu == UNKNOWN ? INT64_MIN | number : gpu, number});
  id = builder_stream(&export->builder, (struct stream){process_of(export, values[GLOBAL_PID]),
                                                        device, values[STREAM]});
  remember(export, &export->streams, key, COUNT_OF(key), id);
  return id;
}

#define KERNEL_COLUMNS_READ                                                                        \
  WORK_COLUMNS "demangledName shortName gridX gridY gridZ blockX blockY blockZ "                   \
               "registersPerThread staticSharedMemory dynamicSharedMemory clusterX clusterY "      \
               "clusterZ maxActiveClusters sharedMemoryRequestedPercentage"

static void add_kernel(void *context, const struct nsys_row *row) {
  enum {
    NAME = OWN,
    SHORT_NAME,
    GRID,
    BLOCK = GRID + 3,
    REGISTERS = BLOCK + 3,
    STATIC,
    DYNAMIC,
    CLUSTER,
    CLUSTERS = CLUSTER + 3,
    CARVEOUT
  };
  struct export *export = context;
  const int64_t *values = row->values, *cluster = values + CLUSTER;
  int64_t stream = stream_of(export, row),
          name = string_of(export, values[values[NAME] == UNKNOWN ? SHORT_NAME : NAME]);
  if (export->builder.failed) return;
  bool clustered = MIN(cluster[0], MIN(cluster[1], cluster[2])) > 0 &&
                   MAX(cluster[0], MAX(cluster[1], cluster[2])) <= UINT8_MAX;
  struct config config = {((struct stream *)tables_row(writer_tables(export->builder.trace.writer),
                                                       TABLE_STREAMS, stream))
                              ->device,
                          name,
                          values[GRID],
                          values[GRID + 1],
                          values[GRID + 2],
                          values[BLOCK],
                          values[BLOCK + 1],
                          values[BLOCK + 2],
                          clustered ? cluster[0] * cluster[1] * cluster[2] : 0,
                          clustered && values[CLUSTERS] > 0 ? values[CLUSTERS] : UNKNOWN,
                          MIN(values[STATIC], values[DYNAMIC]) < 0 ? UNKNOWN : values[REGISTERS],
                          MAX(values[STATIC], 0),
                          MAX(values[DYNAMIC], 0),
                          UNKNOWN,
                          (uint64_t)values[CARVEOUT] <= 100 ? values[CARVEOUT] : UNKNOWN};
  builder_kernel(&export->builder, config,
                 (struct kernel_record){values[START], values[END], 0, stream, values[CORRELATION],
                                        site_of(export, values[GLOBAL_PID], values[CORRELATION])});
}

static int64_t memory_of(int64_t kind) {
  // This is indexed by the export's memory kind, which is CUPTI's less one.
  static const enum memory_kind kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED,  MEMORY_DEVICE,
                                           MEMORY_DEVICE,   MEMORY_MANAGED, MEMORY_DEVICE,
                                           MEMORY_MANAGED};
  return (uint64_t)kind < COUNT_OF(kinds) ? kinds[kind] : MEMORY_UNKNOWN;
}

static void add_operation(struct export *export, const struct nsys_row *row,
                          struct copy_record copy) {
  copy.start_ns = row->values[START], copy.end_ns = row->values[END],
  copy.correlation = row->values[CORRELATION];
  copy.stream = stream_of(export, row);
  copy.site = site_of(export, row->values[GLOBAL_PID], copy.correlation);
  builder_copy(&export->builder, copy);
}

static void add_copy(void *export, const struct nsys_row *row) {
  // This is indexed by the export's copyKind.
  static const enum copy_direction directions[] = {
      COPY_OTHER,     COPY_TO_DEVICE, COPY_TO_HOST,   COPY_TO_DEVICE, COPY_TO_HOST,
      COPY_ON_DEVICE, COPY_ON_DEVICE, COPY_ON_DEVICE, COPY_ON_DEVICE, COPY_OTHER,
      COPY_TO_PEER,   COPY_TO_DEVICE, COPY_TO_HOST,   COPY_TO_PEER};
  const int64_t *own = row->values + OWN;
  add_operation(export, row,
                (struct copy_record){.bytes = own[0],
                                     (uint64_t)own[1] < COUNT_OF(directions) ? directions[own[1]]
                                                                             : COPY_OTHER,
                                     memory_of(own[2]),
                                     memory_of(own[3])});
}

static void add_set(void *export, const struct nsys_row *row) {
  add_operation(
      export, row,
      (struct copy_record){
          .bytes = row->values[OWN], COPY_SET, MEMORY_UNKNOWN, memory_of(row->values[OWN + 1])});
}

static void add_graph(void *export, const struct nsys_row *row) {
  add_operation(export, row, (struct copy_record){.direction = COPY_WHOLE_GRAPH});
  ((struct export *)export)->has_whole_graphs = true;
}

static void add_call(void *context, const struct nsys_row *row) {
  enum { THREAD = END + 1, CALL_CORRELATION, NAME };
  struct export *export = context;
  const int64_t *values = row->values;
  export->has_start |= (uint64_t)values[CALL_CORRELATION] - 1 < EARLY_CORRELATION;
  export->last_ns = MAX(export->last_ns, values[END]);
  enum call_role role = builder_call(
      &export->builder,
      (struct call_record){values[START], values[END], process_of(export, values[THREAD]),
                           values[THREAD] & ID_MASK, values[CALL_CORRELATION],
                           string_of(export, values[NAME]),
                           .site = site_of(export, values[THREAD], values[CALL_CORRELATION])});
  if ((role == CALL_LAUNCH || role == CALL_COPY) && values[THREAD] != export->last_queuing_thread) {
    remember(export, &export->queuing_threads, &values[THREAD], 1, true);
    export->last_queuing_thread = values[THREAD];
  }
}

#define OVERHEAD_COLUMNS "start end globalTid nameId"

// The profiler also attaches to processes that never use CUDA, and those are not imported.
static void add_overhead(void *context, const struct nsys_row *row) {
  enum { THREAD = END + 1, NAME };
  struct export *export = context;
  const int64_t *values = row->values;
  int64_t key = values[THREAD] >> ID_BITS,
          process = hashmap_find(&export->builder.processes, &key, sizeof key);
  if (process == UNKNOWN) return;
  bool queues = hashmap_find(&export->queuing_threads, &values[THREAD], sizeof *values) != UNKNOWN;
  builder_overhead(&export->builder,
                   (struct call_record){values[START], values[END], process,
                                        values[THREAD] & ID_MASK,
                                        .name = string_of(export, values[NAME])},
                   queues ? THREAD_QUEUES_WORK : THREAD_IN_BACKGROUND);
}

// A launcher or a data loader has no CUDA events, and is still warned that some may be missing.
static void find_idle_process(void *context, const struct nsys_row *row) {
  struct export *export = context;
  if (row->text && strstr(row->text, "No CUDA events collected"))
    remember(export, &export->idle_processes, (int64_t[]){pid_of(row->values[0])}, 1, true);
}

static void add_diagnostic(void *context, const struct nsys_row *row) {
  enum { PROCESS, LEVEL, WARNING_LEVEL = 2, ERROR_LEVEL = 3 };
  struct export *export = context;
  int64_t pid = pid_of(row->values[PROCESS]), level = row->values[LEVEL];
  // If no process has GPU work, any of them may be the one that lost it.
  bool is_idle = export->builder.devices.count &&
                 hashmap_find(&export->idle_processes, &pid, sizeof pid) != UNKNOWN;
  diagnostics_add(&export->builder.diagnostics,
                  level == ERROR_LEVEL     ? SEVERITY_ERROR
                  : level == WARNING_LEVEL ? SEVERITY_WARNING
                                           : SEVERITY_INFORMATION,
                  row->text ?: "", !is_idle);
}

// A range with no end was still open when the recording stopped.
static void add_range(void *context, const struct nsys_row *row) {
  enum { THREAD = END + 1, TYPE, NAME, PUSHED = 59, STARTED = 60 };
  struct export *export = context;
  const int64_t *values = row->values;
  if (values[TYPE] == PUSHED || values[TYPE] == STARTED)
    builder_range(&export->builder,
                  (struct range_record){
                      values[START], values[END] == UNKNOWN ? export->last_ns : values[END],
                      process_of(export, values[THREAD]), values[THREAD] & ID_MASK,
                      row->text ? intern(export, row->text) : string_of(export, values[NAME])});
}

// Widens the run to the whole profiling session.
static void add_session(void *context, const struct nsys_row *row) {
  struct export *export = context;
  builder_reach(&export->builder, 0);
  builder_reach(&export->builder, MAX(row->values[0], 0));
}

#define GPU_COLUMNS                                                                                \
  "id computeMajor computeMinor smCount threadsPerWarp maxWarpsPerSm maxBlocksPerSm "              \
  "maxRegistersPerSm maxShmemPerSm l2CacheSize clockRate totalMemory $name"

static void describe_gpu(void *context, const struct nsys_row *row) {
  enum { ID, MAJOR, MINOR, SMS, WARP_SIZE, WARPS, BLOCKS, REGISTERS, SHARED, L2, HERTZ, MEMORY };
  struct builder *builder = &((struct export *)context)->builder;
  const int64_t *values = row->values;
  bool has_warps =
      (uint64_t)values[WARP_SIZE] <= UINT16_MAX && (uint64_t)values[WARPS] <= UINT16_MAX;
  struct device device = unknown_device();
  device.name = row->text;
  device.compute_major = values[MAJOR];
  device.compute_minor = values[MINOR];
  device.sm_count = values[SMS];
  device.warp_size = values[WARP_SIZE];
  if (has_warps) device.threads_per_sm = values[WARP_SIZE] * values[WARPS];
  device.blocks_per_sm = values[BLOCKS];
  device.registers_per_sm = values[REGISTERS];
  device.shared_bytes_per_sm = values[SHARED];
  device.l2_bytes = values[L2];
  if (values[HERTZ] > 0) device.sm_clock_khz = values[HERTZ] / 1000;
  device.memory_bytes = values[MEMORY];
  for (size_t id = 0; id < builder->devices.count; id++)
    if (builder->devices.items[id].key == values[ID])
      builder_describe(builder, (int64_t)id, device);
}

static void read_export(struct export *export) {
  static const struct {
    const char *table, *columns;
    nsys_visitor *visit;
  } tables[] = {
      {"TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId", map_by_process},
      {"TARGET_INFO_GPU", "id cuDevice", map_by_gpu},
      {"CUPTI_ACTIVITY_KIND_KERNEL", KERNEL_COLUMNS_READ, add_kernel},
      {"CUPTI_ACTIVITY_KIND_MEMCPY", WORK_COLUMNS "bytes copyKind srcKind dstKind", add_copy},
      {"CUPTI_ACTIVITY_KIND_MEMSET", WORK_COLUMNS "bytes memKind", add_set},
      {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", WORK_COLUMNS, add_graph},
      {"CUPTI_ACTIVITY_KIND_RUNTIME", "start end globalTid correlationId nameId", add_call},
      {"NVTX_EVENTS", "start end globalTid eventType textId $text", add_range},
      {"PROFILER_OVERHEAD", OVERHEAD_COLUMNS, add_overhead},
      {"CUPTI_ACTIVITY_KIND_OVERHEAD", OVERHEAD_COLUMNS, add_overhead},
      {"DIAGNOSTIC_EVENT", "globalPid $text", find_idle_process},
      {"DIAGNOSTIC_EVENT", "globalPid severity $text", add_diagnostic},
      {"TARGET_INFO_GPU", GPU_COLUMNS, describe_gpu}};
  struct builder *builder = &export->builder;
  call_chains_read(export->db, builder, text_of, export, &export->chain_sites);
  if (export->chain_sites.entries)
    nsys_read(export->db, builder, "CUPTI_ACTIVITY_KIND_RUNTIME",
              "globalTid correlationId callchainId", map_call, export);
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    nsys_read(export->db, builder, tables[i].table, tables[i].columns, tables[i].visit, export);
  if (export->has_start)
    nsys_read(export->db, builder, "ANALYSIS_DETAILS", "duration", add_session, export);
  if (export->has_whole_graphs)
    writer_note(builder->trace.writer, NOTE_OTHER,
                "CUDA graphs were traced whole, so their time counts as computing, but their "
                "kernels are not listed. To see those, record with --cuda-graph-trace=node.");
}

static struct reader *import(struct export *export, const char *path, bool *foreign,
                             struct error *error) {
  if (!(export->db = database_open_any(path, error)) ||
      !(export->strings_db = database_open_any(path, error)))
    return nullptr;
  int status = sqlite3_prepare_v2(export->strings_db, "SELECT value FROM StringIds WHERE id = ?",
                                  -1, &export->find_string, nullptr);
  *foreign = status == SQLITE_ERROR;
  if (status)
    error_set(error, *foreign ? "not a trace: it is another program's SQLite database"
                              : "damaged: it is cut short, or its list of tables is corrupt");
  if (status || !builder_open(&export->builder, "Nsight Systems export", MODE_NSYS, error))
    return nullptr;
  read_export(export);
  return builder_close(&export->builder, "Nsight Systems",
                       "The export has no GPU work. Record with "
                       "--trace=cuda,nvtx, for long enough that kernels run.");
}

struct reader *import_nsys(const char *path, bool *foreign, struct error *error) {
  struct export *export = calloc(1, sizeof *export);
  if (!export) return error_set(error, "out of memory"), nullptr;
  struct reader *reader = import(export, path, foreign, error);
  hashmap_clear(&export->strings);
  hashmap_clear(&export->streams);
  hashmap_clear(&export->gpus);
  hashmap_clear(&export->chain_sites);
  hashmap_clear(&export->call_sites);
  hashmap_clear(&export->queuing_threads);
  hashmap_clear(&export->idle_processes);
  sqlite3_finalize(export->find_string);
  sqlite3_close(export->strings_db);
  sqlite3_close(export->db);
  free(export);
  return reader;
}
