// Turns one event of a PyTorch trace into a record. Its times are in microseconds.
#include "analyzer/import/pytorch/event.h"

#include <stdckdint.h>
#include <strings.h>

enum { MICROSECOND_DECIMALS = 3 };

struct arguments {
  struct slice device, stream, correlation, bytes, grid, block, registers, shared, blocks_per_sm,
      name;
};

// PyTorch renamed its categories in 2022, and both spellings are accepted.
static enum category category_of(struct slice name) {
#define CATEGORY(name, category)                                                                   \
  {                                                                                                \
    "\"" name "\"", sizeof(name) + 1, CATEGORY_##category                                          \
  }
  static const struct {
    const char *name;
    size_t length;
    enum category category;
  } known[] = {CATEGORY("cpu_op", RANGE),          CATEGORY("python_function", PYTHON),
               CATEGORY("cuda_runtime", CALL),     CATEGORY("ac2g", IGNORED),
               CATEGORY("kernel", KERNEL),         CATEGORY("operator", RANGE),
               CATEGORY("runtime", CALL),          CATEGORY("cuda_driver", CALL),
               CATEGORY("gpu_memcpy", COPY),       CATEGORY("memcpy", COPY),
               CATEGORY("gpu_memset", SET),        CATEGORY("memset", SET),
               CATEGORY("user_annotation", RANGE), CATEGORY("overhead", OVERHEAD),
               CATEGORY("trace", IGNORED),         CATEGORY("cpu_instant_event", IGNORED)};
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (name.length == known[i].length && !strncasecmp(name.at, known[i].name, name.length))
      return known[i].category;
  return CATEGORY_OTHER;
}

bool pytorch_event_read(struct scanner *scanner, void *result) {
  struct pytorch_event *event = result;
  *event = (struct pytorch_event){};
  if (!scanner_take(scanner, '{')) return false;
  while (!scanner_take(scanner, '}')) {
    struct slice key, value;
    if (!scanner_key(scanner, &key) || !scanner_value(scanner, &value)) return false;
    if (SLICE_IS(key, "cat"))
      event->category = category_of(value);
    else if (SLICE_IS(key, "ph"))
      event->phase = value;
    else if (SLICE_IS(key, "name"))
      event->name = value;
    else if (SLICE_IS(key, "pid"))
      event->pid = value;
    else if (SLICE_IS(key, "tid"))
      event->tid = value;
    else if (SLICE_IS(key, "ts"))
      event->start = value;
    else if (SLICE_IS(key, "dur"))
      event->duration = value;
    else if (SLICE_IS(key, "args"))
      event->arguments = value;
    if (!scanner_take(scanner, ',') && scanner_peek(scanner) != '}') return false;
  }
  return true;
}

static struct arguments read_arguments(struct slice object) {
  struct arguments found = {};
  if (!object.length || *object.at != '{') return found;
  struct scanner scanner = {object.at + 1, object.at + object.length};
  for (struct slice key, value;
       scanner_key(&scanner, &key) && scanner_value(&scanner, &value) && scanner.at < scanner.end;
       scanner_take(&scanner, ',')) {
    if (SLICE_IS(key, "device"))
      found.device = value;
    else if (SLICE_IS(key, "stream"))
      found.stream = value;
    else if (SLICE_IS(key, "correlation"))
      found.correlation = value;
    else if (SLICE_IS(key, "bytes"))
      found.bytes = value;
    else if (SLICE_IS(key, "grid"))
      found.grid = value;
    else if (SLICE_IS(key, "block"))
      found.block = value;
    else if (SLICE_IS(key, "registers per thread"))
      found.registers = value;
    else if (SLICE_IS(key, "shared memory"))
      found.shared = value;
    else if (SLICE_IS(key, "blocks per SM"))
      found.blocks_per_sm = value;
    else if (SLICE_IS(key, "name"))
      found.name = value;
  }
  return found;
}

static int64_t integer_or(struct slice slice, int64_t otherwise) {
  int64_t value;
  return slice_decimal(slice, 0, &value) ? value : otherwise;
}

// Ids are numbers, or strings such as "25738" and "stream 7".
static int64_t id_of(struct slice slice) {
  const char *space = slice.length ? memchr(slice.at, ' ', slice.length) : nullptr;
  if (space) slice = (struct slice){space + 1, (size_t)(slice.at + slice.length - space) - 2};
  return integer_or(slice, 0);
}

static void read_dimensions(struct slice array, int64_t *x, int64_t *y, int64_t *z) {
  if (!array.length || *array.at != '[') return;
  struct scanner scanner = {array.at + 1, array.at + array.length};
  int64_t *sizes[] = {x, y, z};
  struct slice value;
  for (size_t i = 0; i < COUNT_OF(sizes); i++, scanner_take(&scanner, ',')) {
    bool given = scanner.at < scanner.end && scanner_value(&scanner, &value);
    *sizes[i] = given ? integer_or(value, 0) : i > 0;
    if (scanner.at >= scanner.end) break;
  }
}

static int64_t name_of(struct pytorch *pytorch, const struct pytorch_event *event) {
  return builder_string(&pytorch->builder,
                        slice_text(event->name, pytorch->text, sizeof pytorch->text));
}

// PyTorch reports each kernel's blocks per SM, which reveals the SM count of a trace that lacks
// device properties. The largest grid gives the most precise ratio.
static void guess_sms(struct sm_guess *guess, const struct config *config,
                      struct slice blocks_per_sm) {
  int64_t blocks, millionths;
  if (!ckd_mul(&blocks, config->grid_x, config->grid_y) &&
      !ckd_mul(&blocks, blocks, config->grid_z) && blocks > guess->blocks &&
      blocks <= TRACE_MAX_SIZE && slice_decimal(blocks_per_sm, 6, &millionths) && millionths > 0)
    *guess = (struct sm_guess){blocks, millionths};
}

static void add_kernel(struct pytorch *pytorch, const struct pytorch_event *event,
                       const struct arguments *arguments, int64_t device,
                       struct kernel_record kernel) {
  struct config config = {device,
                          name_of(pytorch, event),
                          .max_active_clusters = UNKNOWN,
                          .registers = integer_or(arguments->registers, UNKNOWN),
                          .static_shared_bytes = integer_or(arguments->shared, 0),
                          .local_bytes = UNKNOWN,
                          .carveout_percent = UNKNOWN};
  read_dimensions(arguments->grid, &config.grid_x, &config.grid_y, &config.grid_z);
  read_dimensions(arguments->block, &config.block_x, &config.block_y, &config.block_z);
  guess_sms(&pytorch->sm_guesses[device], &config, arguments->blocks_per_sm);
  builder_kernel(&pytorch->builder, config, kernel);
}

static enum memory_kind memory_named(const char *text) {
  static const char *const names[MEMORY_KIND_COUNT] = {[MEMORY_PAGEABLE] = "Pageable",
                                                       [MEMORY_PINNED] = "Pinned",
                                                       [MEMORY_DEVICE] = "Device",
                                                       [MEMORY_MANAGED] = "Managed"};
  for (enum memory_kind kind = MEMORY_PAGEABLE; text && kind < MEMORY_KIND_COUNT; kind++)
    if (!strncmp(text + strspn(text, "(> "), names[kind], strlen(names[kind]))) return kind;
  return MEMORY_UNKNOWN;
}

// The name reads "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)".
static void add_copy(struct pytorch *pytorch, const struct pytorch_event *event,
                     struct copy_record copy) {
  const char *name = slice_text(event->name, pytorch->text, sizeof pytorch->text);
  bool is_set = event->category == CATEGORY_SET;
  copy.direction = is_set                                       ? COPY_SET
                   : strstr(name, "HtoH")                       ? COPY_OTHER
                   : strstr(name, "Hto")                        ? COPY_TO_DEVICE
                   : strstr(name, "toH")                        ? COPY_TO_HOST
                   : strstr(name, "PtoP")                       ? COPY_TO_PEER
                   : strstr(name, "toD") || strstr(name, "toA") ? COPY_ON_DEVICE
                                                                : COPY_OTHER;
  copy.from_memory = is_set ? MEMORY_UNKNOWN : memory_named(strchr(name, '('));
  copy.to_memory = memory_named(strchr(name, is_set ? '(' : '>'));
  builder_copy(&pytorch->builder, copy);
}

static void add_operation(struct pytorch *pytorch, const struct pytorch_event *event,
                          struct span span) {
  struct builder *builder = &pytorch->builder;
  struct arguments arguments = read_arguments(event->arguments);
  int64_t number = integer_or(arguments.device, id_of(event->pid)),
          device = builder_device(builder, (struct builder_device){number, number}),
          stream = builder_stream(
              builder, (struct stream){0, device, integer_or(arguments.stream, id_of(event->tid))}),
          correlation = integer_or(arguments.correlation, 0);
  if (event->category == CATEGORY_KERNEL)
    add_kernel(pytorch, event, &arguments, device,
               (struct kernel_record){span.start_ns, span.end_ns, 0, stream, correlation, UNKNOWN});
  else
    add_copy(pytorch, event,
             (struct copy_record){span.start_ns, span.end_ns, stream, correlation,
                                  integer_or(arguments.bytes, 0), .site = UNKNOWN});
}

static void add_host_event(struct pytorch *pytorch, const struct pytorch_event *event,
                           struct span span) {
  int64_t name = name_of(pytorch, event), thread = id_of(event->tid);
  // PyTorch gives overhead the pid -1 and the thread 0, wherever it happened.
  if (event->category == CATEGORY_OVERHEAD) {
    builder_overhead(&pytorch->builder,
                     (struct call_record){span.start_ns, span.end_ns, .name = name},
                     THREAD_NOT_RECORDED);
    return;
  }
  if (pytorch->pid == UNKNOWN) pytorch->pid = id_of(event->pid);
  if (event->category == CATEGORY_RANGE) {
    builder_range(&pytorch->builder,
                  (struct range_record){span.start_ns, span.end_ns, 0, thread, name});
    host_spans_add_operator(
        &pytorch->spans, &pytorch->builder, pytorch->text,
        (struct host_span){span.start_ns, span.end_ns, thread & INT64_MAX, (int32_t)name},
        event->arguments);
    return;
  }
  pytorch->is_amd |= !strncmp(pytorch->text, "hip", strlen("hip"));
  builder_call(&pytorch->builder,
               (struct call_record){span.start_ns, span.end_ns, 0, thread,
                                    integer_or(read_arguments(event->arguments).correlation, 0),
                                    name, .site = UNKNOWN});
}

// Built-in functions and modules have events too, but no line.
static void add_python_call(struct pytorch *pytorch, const struct pytorch_event *event,
                            struct span span) {
  if (event->name.length && memmem(event->name.at, event->name.length, "): ", 3))
    host_spans_add_python(&pytorch->spans, &pytorch->builder,
                          (struct host_span){span.start_ns, span.end_ns,
                                             id_of(event->tid) & INT64_MAX,
                                             (int32_t)name_of(pytorch, event)});
}

void pytorch_event_add(struct pytorch *pytorch, const struct pytorch_event *event) {
  pytorch->events += event->category != CATEGORY_OTHER;
  if (!*pytorch->program && SLICE_IS(event->name, "\"process_name\""))
    slice_text(read_arguments(event->arguments).name, pytorch->program, sizeof pytorch->program);
  if (event->category < CATEGORY_PYTHON || !SLICE_IS(event->phase, "\"X\"")) return;
  struct span span;
  int64_t duration_ns;
  if (!slice_decimal(event->start, MICROSECOND_DECIMALS, &span.start_ns) ||
      !slice_decimal(event->duration, MICROSECOND_DECIMALS, &duration_ns) ||
      ckd_add(&span.end_ns, span.start_ns, duration_ns))
    span = (struct span){};
  (event->category >= CATEGORY_KERNEL   ? add_operation
   : event->category == CATEGORY_PYTHON ? add_python_call
                                        : add_host_event)(pytorch, event, span);
}
