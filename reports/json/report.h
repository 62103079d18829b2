// Renders results as JSON. docs/json.md describes the fields.
#ifndef REPORTS_JSON_REPORT_H
#define REPORTS_JSON_REPORT_H

#include "analyzer/model/results.h"

#include <stdio.h>

// False when memory runs out.
bool json_report(FILE *out, const struct results *results);

#endif
