// Joins the traces of a job's ranks into one.
#ifndef ANALYZER_JOB_ALIGN_H
#define ANALYZER_JOB_ALIGN_H

#include "schema/reader.h"

struct job_part {
  char *path;
  struct reader *reader;
};

// Returns a reader of the joined trace, or nullptr if the parts cannot be of one job or cannot be
// read. It sorts `parts` by rank, and the caller still owns their readers. Each part keeps its own
// GPUs, which are numbered in that order.
struct reader *job_join(struct job_part *parts, size_t count, struct error *error);

#endif
