// Chooses the NVTX ranges that mark a program's steps.
#ifndef ANALYZER_PHASES_MARKS_H
#define ANALYZER_PHASES_MARKS_H

#include "analyzer/phases/segmentation.h"
#include "analyzer/timeline/events.h"

struct marks {
  int16_t *name_of_string; // an index into the segmentation's mark names, or NO_MARK
  const bool *uses_device; // by process
  struct range_record current;
};

// Adds the names of the marks to the segmentation, which has none if the program marks no steps.
// `uses_device` must outlive the marks, and the caller frees `name_of_string` even after a failure.
bool marks_choose(const struct timeline *timeline, const bool *uses_device,
                  struct segmentation *segmentation, struct marks *marks, struct error *error);

// Give this every range, by rising start. Returns its name if it is a step, or else NO_MARK.
int marks_next(struct marks *marks, const struct range_record *range);

#endif
