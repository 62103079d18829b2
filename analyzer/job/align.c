// Aligns the ranks of a job in time, and copies them into one trace. The clocks of different hosts
// need not agree, so ranks are aligned by their work. A collective ends at the same moment on all
// ranks, so the end of the first one is the anchor. Without one, the anchor is the start of the
// first kernel.
#include "analyzer/job/align.h"

#include "analyzer/import/copy.h"
#include "schema/base/array.h"
#include "schema/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The start of a rank's first kernel and the end of its first collective. Either may be UNKNOWN.
struct anchors {
  int64_t kernel_ns, collective_ns;
};

static const struct run *run_of(const struct job_part *part) {
  return tables_row(reader_tables(part->reader), TABLE_RUN, 0);
}

static bool mark_collectives(const struct tables *tables, bool *communicates) {
  for (size_t id = 0; id < tables->of[TABLE_CONFIGS].count; id++) {
    const struct config *config = tables_row(tables, TABLE_CONFIGS, (int64_t)id);
    communicates[id] = communication_library(tables_string(tables, config->name));
  }
  return memchr(communicates, true, tables->of[TABLE_CONFIGS].count);
}

static bool find_anchors(struct reader *reader, struct anchors *anchors, struct error *error) {
  const struct tables *tables = reader_tables(reader);
  bool *communicates = calloc(tables->of[TABLE_CONFIGS].count + 1, sizeof *communicates);
  struct scan *scan = scan_new(reader, 1 << RECORD_KERNEL);
  bool going = (communicates && scan) || FAIL_MEMORY(error),
       has_collectives = going && mark_collectives(tables, communicates);
  *anchors = (struct anchors){UNKNOWN, UNKNOWN};
  enum record_kind kind;
  for (const void *record; going && (going = scan_next(scan, &kind, &record, error)) && record;) {
    const struct kernel_record *kernel = record;
    if (anchors->kernel_ns == UNKNOWN) anchors->kernel_ns = kernel->start_ns;
    if (communicates[kernel->config]) anchors->collective_ns = kernel->end_ns;
    if (!has_collectives || communicates[kernel->config]) break;
  }
  scan_free(scan);
  free(communicates);
  return going;
}

// Chooses each part's anchor, and stores it in `kernel_ns`. Collectives are used only if every part
// that ran a kernel has one.
static bool line_up(const struct job_part *parts, size_t count, struct anchors *anchors,
                    struct error *error) {
  bool by_collective = true;
  for (size_t i = 0; i < count; i++) {
    if (!find_anchors(parts[i].reader, &anchors[i], error))
      return error_about(error, parts[i].path);
    by_collective &= anchors[i].collective_ns != UNKNOWN || anchors[i].kernel_ns == UNKNOWN;
  }
  for (size_t i = 0; i < count; i++)
    anchors[i].kernel_ns = MAX(by_collective ? anchors[i].collective_ns : anchors[i].kernel_ns, 0);
  return true;
}

static struct run common_run(const struct job_part *parts, size_t count) {
  struct run job = *run_of(parts);
  job.chunk_count = 0;
  job.rank = UNKNOWN;
  for (size_t i = 1; i < count; i++) {
    const struct run *run = run_of(&parts[i]);
    job.finished &= run->finished;
    job.exit_status = MAX(job.exit_status, run->exit_status);
    if (!has_mode(run, job.mode)) job.mode = MODE_MIXED;
  }
  return job;
}

// Whether `b` began after `a` had ended. Their clocks are comparable only if they used the same
// GPU, and so the same host.
static bool ran_apart(const struct job_part *a, const struct job_part *b) {
  const struct tables *of_a = reader_tables(a->reader), *of_b = reader_tables(b->reader);
  if (!of_a->of[TABLE_DEVICES].count || !of_b->of[TABLE_DEVICES].count) return false;
  const struct device *first = tables_row(of_a, TABLE_DEVICES, 0),
                      *second = tables_row(of_b, TABLE_DEVICES, 0);
  return first->uuid && second->uuid && !strcmp(first->uuid, second->uuid) &&
         run_of(b)->epoch_ns - run_of(a)->epoch_ns > run_of(a)->end_ns;
}

static bool has_windows(const struct job_part *part) {
  return reader_tables(part->reader)->of[TABLE_WINDOWS].count;
}

static bool has_work(const struct job_part *part) {
  return reader_tables(part->reader)->of[TABLE_STREAMS].count;
}

// Returns why two traces cannot belong to one job, or nullptr if they can.
static const char *mismatch(const struct job_part *a, const struct job_part *b) {
  const struct run *first = run_of(a), *second = run_of(b);
  if (first->rank != UNKNOWN && second->rank != UNKNOWN) {
    if (first->ranks != second->ranks) return "their jobs have different numbers of ranks";
    if (first->rank == second->rank) return "they have the same rank";
  }
  return has_windows(a) != has_windows(b) && has_work(a) && has_work(b)
             ? "only one was traced throughout"
             : nullptr;
}

// A pattern such as trace.*.db can also match files left by an earlier job with more ranks.
static bool check_one_job(const struct job_part *parts, size_t count, struct error *error) {
  for (const struct job_part *a = parts; a < parts + count; a++)
    for (const struct job_part *b = a + 1; b < parts + count; b++) {
      const char *reason = mismatch(a, b);
      if (reason)
        return FAIL(error,
                    "%s and %s are not of one job: %s. Name one job's traces, or compare two with "
                    "gpuanalyze diff",
                    a->path, b->path, reason);
    }
  return true;
}

// The shell puts trace.10.db before trace.2.db. This sort is stable, so traces without a rank keep
// the order in which they were named.
static void sort_by_rank(struct job_part *parts, size_t count) {
  for (size_t i = 1; i < count; i++)
    for (size_t k = i; k && run_of(&parts[k])->rank < run_of(&parts[k - 1])->rank; k--) {
      struct job_part later = parts[k - 1];
      parts[k - 1] = parts[k], parts[k] = later;
    }
}

static void add_notes(struct writer *writer, const struct job_part *parts, size_t count) {
  writer_note(writer, NOTE_OTHER,
              "The traces are taken for the ranks of one job, and their GPUs are numbered in the "
              "order of the ranks, or else of the files. They are lined up by their first "
              "collective or kernel, and not by their clocks.");
  int64_t ranks = run_of(&parts[count - 1])->ranks;
  char text[128];
  snprintf(text, sizeof text,
           "The job had %" PRId64 " ranks, and only %zu of their traces are here.", ranks, count);
  if (ranks > (int64_t)count) writer_note(writer, NOTE_LOST, text);
  for (const struct job_part *a = parts; a < parts + count; a++)
    for (const struct job_part *b = parts; b < parts + count; b++)
      if (ran_apart(a, b))
        writer_note(writer, NOTE_OTHER,
                    "Some of the traces ran on one GPU at different times, so they may be separate "
                    "runs and not ranks. To compare runs, use gpuanalyze diff.");
}

struct reader *job_join(struct job_part *parts, size_t count, struct error *error) {
  if (!check_one_job(parts, count, error)) return nullptr;
  sort_by_rank(parts, count);
  struct anchors *anchors = calloc(count + 1, sizeof *anchors);
  struct run run = common_run(parts, count);
  struct temp_trace trace = {};
  bool ok = (anchors || FAIL_MEMORY(error)) && line_up(parts, count, anchors, error) &&
            temp_trace_open(&trace, &run, error);
  int64_t latest_ns = 0;
  for (size_t i = 0; ok && i < count; i++) latest_ns = MAX(latest_ns, anchors[i].kernel_ns);
  for (size_t i = 0; ok && i < count; i++)
    ok = copy_trace(&trace, parts[i].reader, latest_ns - anchors[i].kernel_ns, nullptr, error) ||
         error_about(error, parts[i].path);
  if (ok) add_notes(trace.writer, parts, count);
  free(anchors);
  return temp_trace_close(&trace, ok, error);
}
