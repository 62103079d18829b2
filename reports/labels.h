// What reports call the results' enumerations: a name for programs, and words for people.
#ifndef REPORTS_LABELS_H
#define REPORTS_LABELS_H

#include "analyzer/model/results.h"

struct term {
  const char *name, *words;
};

extern const struct term budget_terms[BUDGET_COUNT];
extern const char *const budget_meanings[BUDGET_COUNT];
extern const struct term limiter_terms[LIMITER_COUNT];
extern const struct term part_terms[PART_COUNT];
extern const enum part part_order[PART_COUNT - 1]; // as tables list them
extern const struct term window_terms[WINDOW_COUNT];
extern const struct term direction_terms[COPY_DIRECTION_COUNT];
extern const struct term precision_terms[PRECISION_COUNT + 1];
extern const char *const basis_names[BASIS_COUNT];
extern const char *const memory_names[MEMORY_KIND_COUNT];
extern const char *const role_names[CALL_ROLE_COUNT];
extern const char *const pause_names[PAUSE_REASON_COUNT];

// These give the values of fields that the JSON and the SQL tables share. Each returns NULL if
// there is no such thing.

// What limits a kernel: the resource that is near its peak, or under latency the leading stall.
const char *labels_limiting_resource(const struct verdict *verdict, const struct stall_mix *stalls);
// The budget that was almost chosen instead.
const char *labels_near_tie(const struct verdict *verdict);
// The first of the resources that limit the theoretical occupancy.
const char *labels_first_limiter(const struct occupancy *occupancy);

#endif
