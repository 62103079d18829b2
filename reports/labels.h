// What the reports call each value of the results' enumerations.
#ifndef REPORTS_LABELS_H
#define REPORTS_LABELS_H

#include "analyzer/model/results.h"

struct label {
  const char *name;  // for programs: in JSON, SQL and other exports
  const char *words; // for people
};

extern const struct label budget_labels[BUDGET_COUNT];
extern const char *const budget_meanings[BUDGET_COUNT];
extern const struct label limiter_labels[LIMITER_COUNT];
extern const struct label waste_labels[WASTE_COUNT];
extern const struct label part_labels[PART_COUNT];
extern const enum part part_order[PART_COUNT - 1]; // the order of the tables' rows
extern const struct label interval_labels[INTERVAL_COUNT];
extern const struct label direction_labels[COPY_DIRECTION_COUNT];
extern const struct label precision_labels[PRECISION_COUNT + 1];
extern const struct label family_labels[FAMILY_COUNT];
extern const char *const framework_names[FRAMEWORK_COUNT];
extern const char *const basis_names[BASIS_COUNT];
extern const char *const memory_names[MEMORY_KIND_COUNT];
extern const char *const role_names[CALL_ROLE_COUNT];
extern const char *const pause_names[PAUSE_REASON_COUNT];

// These give the values of fields that the JSON and the SQL tables share. Each returns nullptr if
// there is no such thing.

// What limits a kernel: the resource that is near its peak, or under latency the leading stall.
const char *labels_limiting_resource(const struct verdict *verdict, const struct stall_mix *stalls);
// The nearer of an operator's roofs: "dram", or the name of its pipe.
const char *labels_roof(const struct operator_model *model);
// The budget that was almost chosen instead.
const char *labels_near_tie(const struct verdict *verdict);
// The operation that ends some gaps: a kernel's short name, or the kind of a copy.
const char *labels_gap_end(const struct gap_total *gap);
// The first of the resources that limit the theoretical occupancy.
const char *labels_first_limiter(const struct occupancy *occupancy);

#endif
