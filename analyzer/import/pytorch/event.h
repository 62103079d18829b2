// Parses one event of a PyTorch trace, and adds the record that it stands for.
#ifndef ANALYZER_IMPORT_PYTORCH_EVENT_H
#define ANALYZER_IMPORT_PYTORCH_EVENT_H

#include "analyzer/import/builder.h"
#include "analyzer/import/pytorch/host_spans.h"
#include "analyzer/model/results.h"

enum category {
  CATEGORY_OTHER,
  CATEGORY_IGNORED,
  CATEGORY_PYTHON,
  CATEGORY_RANGE,
  CATEGORY_OVERHEAD,
  CATEGORY_CALL,
  CATEGORY_KERNEL,
  CATEGORY_COPY,
  CATEGORY_SET
};

struct pytorch_event {
  enum category category;
  struct slice phase, name, pid, tid, start, duration, arguments;
};

// The state of one import.
struct pytorch {
  struct builder builder;
  struct host_spans spans;
  int64_t events, pid; // `events` counts only those in one of PyTorch's own categories
  bool is_amd;
  char program[256], text[TRACE_MAX_TEXT_BYTES + 1];
  struct sm_guess {
    int64_t blocks, millionths_per_sm;
  } sm_guesses[MAX_TRACE_DEVICES];
};

// A json_reading that fills a struct pytorch_event. After a failure, the event keeps the members
// that were read before it.
bool pytorch_event_read(struct scanner *scanner, void *event);
void pytorch_event_add(struct pytorch *pytorch, const struct pytorch_event *event);

#endif
