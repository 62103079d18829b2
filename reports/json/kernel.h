// One kernel of the JSON report.
#ifndef REPORTS_JSON_KERNEL_H
#define REPORTS_JSON_KERNEL_H

#include "analyzer/model/results.h"
#include "reports/json/writer.h"

void json_kernel_set(json_object *object, const struct kernel *kernel);

#endif
