// An open window is stored with the latest possible end, so a trace that is cut short still has it.
#include "collector/session/capture_windows.h"

#include <stdlib.h>

struct window_entry {
  int64_t row, correlation, work_end_ns;
  bool awaits_work; // it starts with its first kernel or copy, which has not arrived yet
};

static int64_t trace_time(const struct session *session, int64_t time_ns) {
  return MIN(MAX(time_ns, session->epoch_ns) - session->epoch_ns, TRACE_MAX_NS);
}

static struct traced_window *row_of(const struct window_entry *entry, struct session *session) {
  return writer_edit(session->writer, TABLE_WINDOWS, entry->row);
}

static struct window_entry *last_of(const struct capture_windows *windows) {
  return windows->entries.count ? &windows->entries.items[windows->entries.count - 1] : nullptr;
}

static struct window_entry *window_of(const struct capture_windows *windows, int64_t correlation) {
  // The work inside a graph's conditional node has no correlation.
  if (!correlation) return last_of(windows);
  size_t low = 0;
  for (size_t high = windows->entries.count; low < high;) {
    size_t middle = (low + high) / 2;
    if (windows->entries.items[middle].correlation <= correlation)
      low = middle + 1;
    else
      high = middle;
  }
  // Another thread may have got its correlation just before the window opened.
  return windows->entries.count ? &windows->entries.items[MAX(low, 1) - 1] : nullptr;
}

bool capture_windows_switch(struct capture_windows *windows, struct session *session,
                            int64_t process, const struct capture_window_message *message,
                            int64_t now_ns) {
  struct window_entry *last = last_of(windows);
  if (last) {
    struct traced_window *row = row_of(last, session);
    row->skipped_calls = saturating_sum(row->skipped_calls, message->skipped_calls);
    int64_t end_ns = message->time_ns == UNKNOWN ? now_ns : message->time_ns;
    if (row->end_ns == TRACE_MAX_NS)
      row->end_ns = MAX(MAX(trace_time(session, end_ns), last->work_end_ns), row->start_ns);
  }
  if (!message->opens) return true;
  bool awaits_work = message->time_ns == UNKNOWN;
  struct traced_window row = {process, trace_time(session, awaits_work ? now_ns : message->time_ns),
                              TRACE_MAX_NS};
  int64_t id = writer_append(session->writer, TABLE_WINDOWS, &row);
  return id != UNKNOWN &&
         ARRAY_PUSH(&windows->entries,
                    (struct window_entry){id, message->correlation, 0, awaits_work});
}

bool capture_windows_traced_since(const struct capture_windows *windows,
                                  const struct session *session, int64_t time_ns) {
  const struct window_entry *last = last_of(windows);
  if (!last) return !session->has_capture_windows;
  const struct traced_window *row =
      tables_row(writer_tables(session->writer), TABLE_WINDOWS, last->row);
  return trace_time(session, time_ns) <= row->end_ns;
}

void capture_windows_first_launch(const struct capture_windows *windows, struct session *session) {
  const struct window_entry *last = last_of(windows);
  if (last) row_of(last, session)->novel = true;
}

void capture_windows_launch(const struct capture_windows *windows, struct session *session,
                            int64_t correlation) {
  const struct window_entry *entry = window_of(windows, correlation);
  if (entry) row_of(entry, session)->calls++;
}

void capture_windows_operation(const struct capture_windows *windows, struct session *session,
                               int64_t correlation, struct span span, bool is_kernel) {
  struct window_entry *entry = window_of(windows, correlation);
  if (!entry) return;
  struct traced_window *row = row_of(entry, session);
  row->launches += is_kernel;
  if (span.start_ns < session->epoch_ns || span.end_ns < span.start_ns) return;
  int64_t start_ns = trace_time(session, span.start_ns), end_ns = trace_time(session, span.end_ns);
  if (is_kernel) row->kernel_ns = saturating_sum(row->kernel_ns, end_ns - start_ns);
  row->start_ns = entry->awaits_work ? start_ns : MIN(row->start_ns, start_ns);
  row->end_ns = MAX(row->end_ns, end_ns);
  entry->work_end_ns = MAX(entry->work_end_ns, end_ns);
  entry->awaits_work = false;
}

void capture_windows_finish(struct capture_windows *windows, struct session *session,
                            int64_t now_ns) {
  capture_windows_switch(windows, session, UNKNOWN, &(struct capture_window_message){false, now_ns},
                         now_ns);
  free(windows->entries.items);
}
