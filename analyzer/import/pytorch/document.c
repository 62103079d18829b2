// Imports a trace of PyTorch's profiler, in the Chrome trace format. The document is either an
// object whose members come in any order, or only its array of events.
#include "analyzer/import/importers.h"

#include "analyzer/import/pytorch/add_sites.h"
#include "analyzer/import/pytorch/event.h"
#include "analyzer/import/pytorch/json_stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct reading {
  struct json_stream stream;
  struct pytorch pytorch;
  char *devices; // the JSON text of the array of device properties
  int64_t rank;
  bool looks_right, lost_work;
};

// Resynchronises after an unreadable event: the next one starts at the last brace of "},{".
static bool skip_to_event(struct json_stream *stream) {
  for (char before = 0, last = 0, next;
       (next = json_stream_peek(stream)) || !json_stream_ended(stream); stream->scanner.at++) {
    if (next == '{' && last == ',' && before == '}') return true;
    before = last, last = next;
  }
  return false;
}

// Returns whether the array was read to its end.
static bool read_events(struct reading *reading) {
  struct json_stream *stream = &reading->stream;
  stream->scanner.at++;
  for (char next; (next = json_stream_peek(stream)) != ']' && !reading->pytorch.builder.failed;) {
    struct pytorch_event event;
    if (next == ',') {
      stream->scanner.at++;
    } else if (json_stream_read(stream, pytorch_event_read, &event)) {
      pytorch_event_add(&reading->pytorch, &event);
    } else {
      reading->lost_work |= event.category == CATEGORY_OTHER || event.category >= CATEGORY_CALL;
      if ((!reading->looks_right && !reading->pytorch.events) || !skip_to_event(stream))
        return false;
    }
  }
  return scanner_take(&stream->scanner, ']');
}

static bool read_key(struct scanner *scanner, void *key) { return scanner_key(scanner, key); }
static bool read_value(struct scanner *scanner, void *value) {
  return scanner_value(scanner, value);
}

static int64_t member(struct slice object, const char *key) {
  int64_t value;
  return slice_decimal(slice_member(object, key), 0, &value) ? value : UNKNOWN;
}

// Some builds of PyTorch keep the profiler's log in the trace, as an array of lines for each
// severity. A line reads "WARNING:2024-04-03 18:51:35 1102:1102 File.cpp:907] The message".
static void read_log(struct pytorch *pytorch, enum severity severity, struct slice lines) {
  struct scanner scanner = {lines.at, lines.at + lines.length};
  struct slice line;
  for (bool more = scanner_take(&scanner, '['); more && scanner_value(&scanner, &line);
       more = scanner.at < scanner.end && scanner_take(&scanner, ',')) {
    const char *text = slice_text(line, pytorch->text, sizeof pytorch->text),
               *prefix_end = strstr(text, "] ");
    diagnostics_add(&pytorch->builder.diagnostics, severity, prefix_end ? prefix_end + 2 : text,
                    true);
  }
}

static bool read_member(struct reading *reading) {
  enum { MAX_KEPT_BYTES = 1 << 20 };
  struct json_stream *stream = &reading->stream;
  struct slice key, value;
  if (!json_stream_read(stream, read_key, &key)) return false;
  bool is_events = SLICE_IS(key, "traceEvents"),
       is_devices = SLICE_IS(key, "deviceProperties") || SLICE_IS(key, "computeProperties"),
       is_rank = SLICE_IS(key, "distributedInfo");
  enum severity severity = SLICE_IS(key, "ERROR")     ? SEVERITY_ERROR
                           : SLICE_IS(key, "WARNING") ? SEVERITY_WARNING
                                                      : SEVERITY_INFORMATION;
  bool is_log = severity != SEVERITY_INFORMATION || SLICE_IS(key, "INFO");
  reading->looks_right |= is_events || is_devices;
  if (json_stream_peek(stream) == '[' && is_events) return read_events(reading);
  if (!json_stream_read(stream, read_value, &value)) return false;
  if (is_log) read_log(&reading->pytorch, severity, value);
  if (is_rank) reading->rank = member(value, "rank");
  if (is_devices && !reading->devices && *value.at == '[' && value.length <= MAX_KEPT_BYTES &&
      !(reading->devices = strndup(value.at, value.length)))
    builder_fail(&reading->pytorch.builder, "out of memory");
  return true;
}

// Returns whether the document was read to its end.
static bool read_document(struct reading *reading) {
  struct json_stream *stream = &reading->stream;
  if (json_stream_peek(stream) == '[') return read_events(reading);
  if (!scanner_take(&stream->scanner, '{')) return false;
  for (char next; (next = json_stream_peek(stream)) != '}';)
    if (next == ',')
      stream->scanner.at++;
    else if (!read_member(reading))
      return false;
  stream->scanner.at++;
  return true;
}

static struct slice find_device(const char *devices, int64_t key) {
  struct scanner scanner = {devices, devices + strlen(devices)};
  struct slice device;
  for (bool more = scanner_take(&scanner, '['); more && scanner_value(&scanner, &device);
       more = scanner_take(&scanner, ','))
    if (member(device, "id") == key) return device;
  return (struct slice){};
}

// NVIDIA's occupancy rules do not apply to an AMD GPU, and its grids may count threads instead of
// blocks. So only its name, memory size and warp size are kept.
static struct device describe(struct reading *reading, size_t id) {
  struct pytorch *pytorch = &reading->pytorch;
  struct slice found = find_device(reading->devices ?: "", pytorch->builder.devices.items[id].key);
  struct device device = unknown_device();
  const char *name = slice_text(slice_member(found, "name"), pytorch->text, sizeof pytorch->text);
  device.name = *name ? name : nullptr;
  device.memory_bytes = member(found, "totalGlobalMem");
  device.warp_size = member(found, "warpSize");
  if (pytorch->is_amd || device.warp_size == 64 ||
      member(found, "maxSharedMemoryPerMultiProcessor") != UNKNOWN) {
    device.name = device.name ?: "AMD GPU";
    return device;
  }
  device.compute_major = member(found, "computeMajor");
  device.compute_minor = member(found, "computeMinor");
  device.sm_count = member(found, "numSms");
  device.threads_per_sm = member(found, "maxThreadsPerMultiprocessor");
  device.registers_per_sm = member(found, "regsPerMultiprocessor");
  device.shared_bytes_per_sm = member(found, "sharedMemPerMultiprocessor");
  const struct sm_guess *guess = &pytorch->sm_guesses[id];
  double sms = 1e6 * (double)guess->blocks / (double)guess->millionths_per_sm;
  if (device.sm_count == UNKNOWN && sms >= 1 && fabs(sms - round(sms)) < 0.05)
    device.sm_count = llround(sms);
  return device;
}

static void conclude(struct reading *reading, bool whole) {
  struct builder *builder = &reading->pytorch.builder;
  struct writer *writer = builder->trace.writer;
  for (size_t id = 0; id < builder->devices.count; id++)
    builder_describe(builder, (int64_t)id, describe(reading, id));
  if (builder->failed) return;
  int64_t rank = (uint64_t)reading->rank <= TRACE_MAX_SIZE ? reading->rank : UNKNOWN;
  struct run run = *(struct run *)tables_row(writer_tables(writer), TABLE_RUN, 0);
  if (*reading->pytorch.program) run.program = reading->pytorch.program;
  if (!writer_replace(writer, TABLE_RUN, 0, &run) ||
      !writer_replace(
          writer, TABLE_PROCESSES, 0,
          &(struct process){nullptr, MAX(reading->pytorch.pid, UNKNOWN), UNKNOWN, UNKNOWN, rank}))
    builder_fail(builder, "out of memory");
  if (!whole)
    writer_note(writer, NOTE_LOST,
                "The file is cut short or broken, and what comes after that place is missing.");
  else if (reading->lost_work)
    writer_note(writer, NOTE_LOST, "Some events of the file cannot be read, and are left out.");
}

static void read_file(struct reading *reading, const char *path, bool *foreign) {
  struct builder *builder = &reading->pytorch.builder;
  struct json_stream *stream = &reading->stream;
  builder_process(builder, 0, UNKNOWN);
  bool whole = json_stream_open(stream, path, builder->error) && read_document(reading);
  // Reading past the document makes zlib verify the gzip checksum.
  bool goes_on = whole && json_stream_peek(stream);
  builder->failed |= stream->failed;
  if (reading->pytorch.events && goes_on) {
    builder_fail(
        builder,
        "more follows its JSON. If these are several traces, keep each in a file of its own");
  } else if (reading->pytorch.events) {
    conclude(reading, whole && !stream->is_cut);
  } else if (!whole && (reading->looks_right || stream->is_cut)) {
    builder_fail(builder,
                 "it is cut short or broken before its first event; copy or export it again");
  } else {
    *foreign = !builder->failed;
    builder_fail(builder, "not a trace: it has no events of PyTorch's profiler. Name a file from "
                          "its export_chrome_trace, a SQLite export of Nsight Systems (not "
                          "compressed), or a trace from gpucollect");
  }
}

struct reader *import_pytorch(const char *path, bool *foreign, struct error *error) {
  struct reading *reading = calloc(1, sizeof *reading);
  struct reader *reader = nullptr;
  if (!reading) error_set(error, "out of memory");
  if (reading && builder_open(&reading->pytorch.builder, "PyTorch program", MODE_PYTORCH, error)) {
    reading->rank = reading->pytorch.pid = UNKNOWN;
    read_file(reading, path, foreign);
    json_stream_close(&reading->stream);
    free(reading->devices);
    reader =
        builder_close(&reading->pytorch.builder, "PyTorch's profiler",
                      "The trace has no GPU work. Record with activities=[ProfilerActivity.CPU, "
                      "ProfilerActivity.CUDA], around steps that use the GPU.");
    const struct builder *builder = &reading->pytorch.builder;
    reader = add_sites(reader, &reading->pytorch.spans,
                       builder->origin_ns + builder->trace.start_ns, error);
    host_spans_free(&reading->pytorch.spans);
  }
  free(reading);
  return reader;
}
