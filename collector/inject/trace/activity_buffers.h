// The memory that CUPTI writes its records into.
#ifndef COLLECTOR_INJECT_TRACE_ACTIVITY_BUFFERS_H
#define COLLECTOR_INJECT_TRACE_ACTIVITY_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// CUPTI's request for a buffer. Given none, it drops records and counts them.
void activity_buffers_lend(uint8_t **buffer, size_t *size, size_t *max_records);
void activity_buffers_take_back(uint8_t *buffer, size_t size, size_t used);
bool activity_buffers_all_returned(void);

#endif
