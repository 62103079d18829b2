// Joins the traces of a job's ranks into one.
#ifndef ANALYZER_JOB_ALIGN_H
#define ANALYZER_JOB_ALIGN_H

#include "schema/reader.h"

struct job_part {
  char *path;
  struct reader *reader;
};

// Each part keeps GPUs of its own, numbered in the parts' order.
struct reader *job_join(struct job_part *parts, size_t count, struct error *error);

#endif
