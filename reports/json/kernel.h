// One kernel of the JSON report.
#ifndef REPORTS_JSON_KERNEL_H
#define REPORTS_JSON_KERNEL_H

#include "analyzer/model/results.h"
#include "reports/json/writer.h"

// Adds the kernel to the open array. It takes one line, since a report can hold many thousands.
void json_kernel_write(struct json_writer *json, const struct kernel *kernel,
                       const struct site_list *sites);

#endif
