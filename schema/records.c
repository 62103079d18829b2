// Builds the column layout of each record kind from its list in records.h.
#include "schema/records.h"

#include "schema/base/array.h"

#define ROW kernel_record
static const struct column kernel_columns[] = {COLUMNS_OF(KERNEL_COLUMNS)};
#undef ROW
#define ROW copy_record
static const struct column copy_columns[] = {COLUMNS_OF(COPY_COLUMNS)};
#undef ROW
#define ROW call_record
static const struct column call_columns[] = {COLUMNS_OF(CALL_COLUMNS)};
#undef ROW
#define ROW range_record
static const struct column range_columns[] = {COLUMNS_OF(RANGE_COLUMNS)};
#undef ROW
#define ROW pause_record
static const struct column pause_columns[] = {COLUMNS_OF(PAUSE_COLUMNS)};
#undef ROW
#define ROW sample_record
static const struct column sample_columns[] = {COLUMNS_OF(SAMPLE_COLUMNS)};
#undef ROW
#define ROW switch_record
static const struct column switch_columns[] = {COLUMNS_OF(DEVICE_SPAN_COLUMNS)};
#undef ROW
#define ROW fault_record
static const struct column fault_columns[] = {COLUMNS_OF(DEVICE_SPAN_COLUMNS)};
#undef ROW
#define ROW host_sample_record
static const struct column host_sample_columns[] = {COLUMNS_OF(HOST_SAMPLE_COLUMNS)};
#undef ROW

#define LAYOUT(kind) {#kind, sizeof(struct kind##_record), COUNT_OF(kind##_columns), kind##_columns}

const struct layout record_layouts[RECORD_KIND_COUNT] = {
    [RECORD_KERNEL] = LAYOUT(kernel),
    [RECORD_COPY] = LAYOUT(copy),
    [RECORD_CALL] = LAYOUT(call),
    [RECORD_RANGE] = LAYOUT(range),
    [RECORD_PAUSE] = LAYOUT(pause),
    [RECORD_SAMPLE] = LAYOUT(sample),
    [RECORD_SWITCH] = LAYOUT(switch),
    [RECORD_FAULT] = LAYOUT(fault),
    [RECORD_HOST_SAMPLE] = LAYOUT(host_sample),
};

const size_t record_columns_since_format_4[RECORD_KIND_COUNT] = {
    [RECORD_KERNEL] = 1,
    [RECORD_COPY] = 1,
    [RECORD_CALL] = 1,
    [RECORD_SAMPLE] = COUNTER_COUNT - COUNTER_FIRST_ACCESS};
