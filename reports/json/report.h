// Renders results as JSON. The manual's JSON reference describes the fields.
#ifndef REPORTS_JSON_REPORT_H
#define REPORTS_JSON_REPORT_H

#include "analyzer/model/results.h"

#include <stdio.h>

// Only writing can fail, and the caller finds that with ferror.
void json_report(FILE *out, const struct results *results);

#endif
