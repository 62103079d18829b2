// One event of a PyTorch trace: the members that matter, and the records that they give.
#ifndef ANALYZER_IMPORT_PYTORCH_EVENT_H
#define ANALYZER_IMPORT_PYTORCH_EVENT_H

#include "analyzer/import/builder.h"
#include "analyzer/import/pytorch/json_scan.h"
#include "analyzer/model/results.h"

enum category {
  CATEGORY_OTHER,
  CATEGORY_IGNORED,
  CATEGORY_RANGE,
  CATEGORY_CALL,
  CATEGORY_KERNEL,
  CATEGORY_COPY,
  CATEGORY_SET
};

struct pytorch_event {
  enum category category;
  struct slice phase, name, pid, tid, start, duration, arguments;
};

struct pytorch {
  struct builder builder;
  int64_t events, pid; // the first counts those of PyTorch's own categories
  bool is_amd;
  char program[256], text[TRACE_MAX_TEXT_BYTES + 1];
  struct sm_guess {
    int64_t blocks, millionths_per_sm;
  } sm_guesses[MAX_TRACE_DEVICES];
};

// A json_reading. What it got before a failure stays in the event.
bool pytorch_event_read(struct scanner *scanner, void *event);
void pytorch_event_add(struct pytorch *pytorch, const struct pytorch_event *event);

#endif
