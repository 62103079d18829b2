// Writes the Trace Event format. Each GPU and each host process is a group of tracks, which the
// format calls a process; each lane of a track is what it calls a thread. Times are in
// microseconds, with three decimals.
#include "reports/export/perfetto.h"

#include "reports/export/perfetto_tracks.h"
#include "reports/json/writer.h"
#include "reports/labels.h"
#include "reports/site_text.h"
#include "schema/base/hashmap.h"
#include "schema/version.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define TIME "%" PRId64 ".%03d"
#define TIME_OF(ns) (ns) / 1000, (int)((ns) % 1000)
// The format cannot leave a gap in a counter. Time without PM samples is drawn as -1, so that it is
// not mistaken for an idle GPU.
#define COUNTERS_NAME "% of peak (-1: not sampled)"
// Lane ids start above the ids of groups. PM samples further apart than BURST_GAP_NS belong to
// different bursts.
enum { FIRST_LANE = 1 << 20, BURST_GAP_NS = 20000 };

struct writer {
  FILE *out;
  const struct results *results;
  struct source_texts texts;
  struct site_json {
    char *line, *operator_name; // JSON strings, or nullptr
  } *sites;                     // by id
  ARRAY(struct perfetto_track) tracks;
  struct hashmap track_index;
  int64_t lanes;
  struct sample_record latest[MAX_TRACE_DEVICES];
};

struct track_key {
  int64_t group, kind, number;
};

// Returns the text as a JSON string for the caller to free, or nullptr when memory runs out.
static char *as_json(const char *text) {
  char *quoted = nullptr;
  size_t size;
  FILE *out = open_memstream(&quoted, &size);
  if (out) json_quote(out, text);
  if (out && !fclose(out)) return quoted;
  free(quoted);
  return nullptr;
}

static int64_t device_group(int64_t device) { return 1 + device; }
static int64_t process_group(int64_t process) { return 1 + MAX_TRACE_DEVICES + process; }

// Names a lane, or the group itself if `lane` is 0. Returns false when memory runs out.
[[gnu::format(printf, 4, 5)]] static bool name_track(FILE *out, int64_t group, int64_t lane,
                                                     const char *format, ...) {
  char *name, *quoted;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&name, format, arguments);
  va_end(arguments);
  if (length < 0) return false;
  if ((quoted = as_json(name)))
    fprintf(out,
            ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%" PRId64 ",\"tid\":%" PRId64
            ",\"args\":{\"name\":%s}}",
            lane ? "thread" : "process", group, lane ?: group, quoted);
  free(name);
  free(quoted);
  return quoted;
}

static bool name_groups(FILE *out, const struct results *results) {
  bool named = true;
  for (int64_t id = 0; id < (int64_t)results->catalog.gpus.count; id++)
    named &= name_track(out, device_group(id), 0, "GPU %" PRId64 " %s", id,
                        results->catalog.gpus.items[id].device->name ?: "");
  for (int64_t id = 0; id < (int64_t)results->tables->of[TABLE_PROCESSES].count; id++) {
    const struct process *process = tables_row(results->tables, TABLE_PROCESSES, id);
    char rank[32] = "";
    if (process->rank != UNKNOWN) snprintf(rank, sizeof rank, ", rank %" PRId64, process->rank);
    named &= name_track(out, process_group(id), 0,
                        process->pid == UNKNOWN ? "%s%s" : "%s%s (pid %" PRId64 ")",
                        process->name ?: "Host", rank, process->pid);
  }
  return named;
}

// Prints a slice up to its arguments, and leaves those and the closing brace to the caller. `name`
// is already a JSON string. Returns false when memory runs out.
static bool open_slice(struct writer *writer, struct track_key key, int64_t label,
                       const char *category, const char *name, const struct span *slice) {
  static const char *const titles[RECORD_KIND_COUNT] = {
      [RECORD_KERNEL] = "Stream",
      [RECORD_CALL] = "CUDA calls of thread",
      [RECORD_RANGE] = "Ranges of thread",
      [RECORD_HOST_SAMPLE] = "Sampled lines of thread",
      [RECORD_PAUSE] = "Held by gpucollect, process"};
  int64_t at = hashmap_find(&writer->track_index, &key, sizeof key);
  if (at == UNKNOWN && !(ARRAY_PUSH(&writer->tracks, (struct perfetto_track){}) &&
                         hashmap_add(&writer->track_index, &key, sizeof key,
                                     at = (int64_t)writer->tracks.count - 1)))
    return false;
  struct perfetto_track *track = &writer->tracks.items[at];
  struct perfetto_lane *lane = perfetto_track_place(track, *slice, key.kind != RECORD_KERNEL);
  if (!lane ||
      (!lane->id && !name_track(writer->out, key.group, lane->id = FIRST_LANE + writer->lanes++,
                                "%s %" PRId64 "%s", titles[key.kind], label,
                                lane == track->lanes.items ? "" : ", overlapping")))
    return false;
  fprintf(writer->out,
          ",\n{\"ph\":\"X\",\"cat\":\"%s\",\"name\":%s,\"pid\":%" PRId64 ",\"tid\":%" PRId64
          ",\"ts\":" TIME ",\"dur\":" TIME,
          category, name, key.group, lane->id, TIME_OF(slice->start_ns),
          TIME_OF(slice->end_ns - slice->start_ns));
  return true;
}

static bool quote_sites(struct writer *writer) {
  const struct site_list *list = &writer->results->sites;
  bool quoted = (writer->sites = calloc(list->sites.count + 1, sizeof *writer->sites));
  for (size_t id = 0; quoted && id < list->sites.count; id++) {
    const struct site_entry *site = &list->sites.items[id];
    quoted = (!site->line ||
              (writer->sites[id].line = as_json(
                   site_text_frame(writer->results->tables, site->line->frame, false).text))) &&
             (!site->use->name ||
              (writer->sites[id].operator_name = as_json(site_text_operator(site->use).text)));
  }
  return quoted;
}

// Adds a site to the open arguments, and closes them and their slice.
static void close_with_site(struct writer *writer, int64_t site) {
  struct site_json json = site == UNKNOWN ? (struct site_json){} : writer->sites[site];
  if (json.line) fputs(",\"line\":", writer->out), fputs(json.line, writer->out);
  if (json.operator_name)
    fputs(",\"operator\":", writer->out), fputs(json.operator_name, writer->out);
  fputs("}}", writer->out);
}

// Kernels and copies of one stream share a track.
static bool open_operation(struct writer *writer, int64_t stream_id, const char *category,
                           const char *name, const void *record) {
  const struct stream *stream = tables_row(writer->results->tables, TABLE_STREAMS, stream_id);
  return open_slice(writer,
                    (struct track_key){device_group(stream->device), RECORD_KERNEL, stream_id},
                    stream->cuda_id, category, name, record);
}

static bool write_kernel(struct writer *writer, const struct kernel_record *record) {
  const struct results *results = writer->results;
  int64_t id = results->kernels.index_of_config[record->config];
  const struct kernel *kernel = &results->kernels.items[id];
  const struct verdict *verdict = &kernel->verdict;
  if (!open_operation(writer, record->stream, "kernel",
                      source_texts_of_config(&writer->texts, results, record->config), record))
    return false;
  fprintf(writer->out,
          ",\"args\":{\"kernel\":%" PRId64 ",\"correlation\":%" PRId64
          ",\"budget\":\"%s\",\"basis\":\"%s\"",
          id, record->correlation, budget_labels[verdict->budget].name,
          basis_names[verdict->basis]);
  if (at_roof(verdict->budget))
    fprintf(writer->out, ",\"resource\":\"%s\",\"percent_of_peak\":%d", verdict->resource->name,
            (int)lround(100 * verdict->share_of_peak));
  close_with_site(writer, record->site);
  return true;
}

static bool write_copy(struct writer *writer, const struct copy_record *copy) {
  char name[48];
  snprintf(name, sizeof name, "\"%s%s\"", copy->direction >= COPY_SET ? "" : "copy, ",
           direction_labels[copy->direction].words);
  if (!open_operation(writer, copy->stream, "copy", name, copy)) return false;
  fprintf(writer->out, ",\"args\":{\"bytes\":%" PRId64 ",\"correlation\":%" PRId64, copy->bytes,
          copy->correlation);
  close_with_site(writer, copy->site);
  return true;
}

// Sets the counters to the sample's values at its start, or, if the burst has `ended`, to -1 at its
// end.
static void write_counters(FILE *out, const struct sample_record *sample, bool ended) {
  const struct column *columns = record_layouts[RECORD_SAMPLE].columns +
                                 record_layouts[RECORD_SAMPLE].column_count - COUNTER_COUNT;
  const char *joint = "";
  fprintf(out, ",\n{\"ph\":\"C\",\"name\":\"%s\",\"pid\":%" PRId64 ",\"ts\":" TIME ",\"args\":{",
          COUNTERS_NAME, device_group(sample->device),
          TIME_OF(ended ? sample->end_ns : sample->start_ns));
  for (enum counter counter = 0; counter < COUNTER_FIRST_AMOUNT; counter++) {
    if (sample->counters[counter] == UNKNOWN) continue;
    fprintf(out, "%s\"%s\":%g", joint, columns[counter].name,
            ended ? -1 : 100.0 * (double)sample->counters[counter] / SHARE_ONE);
    joint = ",";
  }
  fputs("}}", out);
}

static void write_sample(struct writer *writer, const struct sample_record *sample) {
  struct sample_record *latest = &writer->latest[sample->device];
  if (latest->end_ns && sample->start_ns - latest->end_ns > BURST_GAP_NS)
    write_counters(writer->out, latest, true);
  write_counters(writer->out, sample, false);
  *latest = *sample;
}

// Writes a CUDA call, an NVTX range or a pause. All three records start with the same members, up
// to the process, and the first two also share the thread.
static bool write_host(struct writer *writer, enum record_kind kind, const void *record) {
  const struct call_record *call = record;
  const struct range_record *range = record;
  const struct pause_record *pause = record;
  char reason[48];
  if (kind == RECORD_PAUSE) snprintf(reason, sizeof reason, "\"%s\"", pause_names[pause->reason]);
  int64_t thread = kind == RECORD_PAUSE ? pause->process : call->thread;
  const char *name = kind == RECORD_PAUSE
                         ? reason
                         : writer->texts.items[kind == RECORD_CALL ? call->name : range->name];
  if (!open_slice(writer, (struct track_key){process_group(pause->process), kind, thread}, thread,
                  record_layouts[kind].name, name, record))
    return false;
  if (kind != RECORD_CALL) return fputc('}', writer->out), true;
  fprintf(writer->out, ",\"args\":{\"correlation\":%" PRId64, call->correlation);
  close_with_site(writer, call->site);
  return true;
}

static bool write_host_sample(struct writer *writer, const struct host_sample_record *sample) {
  const char *line = writer->sites[sample->site].line;
  if (!line) return true;
  return open_slice(
             writer,
             (struct track_key){process_group(sample->process), RECORD_HOST_SAMPLE, sample->thread},
             sample->thread, "host_sample", line, (const struct span *)sample) &&
         (fputc('}', writer->out), true);
}

static bool visit(void *context, enum record_kind kind, const void *record, struct error *error) {
  if (kind == RECORD_SAMPLE) write_sample(context, record);
  return kind == RECORD_SAMPLE ||
         (kind == RECORD_KERNEL        ? write_kernel(context, record)
          : kind == RECORD_HOST_SAMPLE ? write_host_sample(context, record)
          : kind == RECORD_COPY        ? write_copy(context, record)
                                       : write_host(context, kind, record)) ||
         FAIL_MEMORY(error);
}

bool perfetto_write(FILE *out, const struct source *source, struct error *error) {
  struct writer writer = {out, source->results};
  // The first event has no effect. It is there so that every later one can start with a comma.
  fputs(PERFETTO_MARK ",\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":"
                      "\"process_sort_index\",\"pid\":1,\"args\":{\"sort_index\":0}}",
        out);
  bool written = ((source_texts_convert(&writer.texts, source->results, as_json) &&
                   quote_sites(&writer) && name_groups(out, source->results)) ||
                  FAIL_MEMORY(error)) &&
                 reader_scan(source->reader, ((1U << RECORD_SWITCH) - 1) | 1U << RECORD_HOST_SAMPLE,
                             visit, &writer, error);
  for (size_t device = 0; device < MAX_TRACE_DEVICES; device++)
    if (writer.latest[device].end_ns) write_counters(out, &writer.latest[device], true);
  if (written) fputs("\n]}\n", out);
  for (size_t i = 0; i < writer.tracks.count; i++) perfetto_track_free(&writer.tracks.items[i]);
  for (size_t id = 0; writer.sites && id < source->results->sites.sites.count; id++)
    free(writer.sites[id].line), free(writer.sites[id].operator_name);
  free(writer.sites);
  free(writer.tracks.items);
  hashmap_clear(&writer.track_index);
  source_texts_free(&writer.texts);
  return written;
}
