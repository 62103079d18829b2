// Writes the JSON of lines and operators.
#ifndef REPORTS_JSON_SITES_H
#define REPORTS_JSON_SITES_H

#include "analyzer/model/results.h"
#include "reports/json/writer.h"

// Writes a frame's file, line and function into the open object.
void json_sites_frame(struct json_writer *json, const struct tables *tables,
                      const struct frame *frame);
// Writes the members `sites` and `operators`.
void json_sites_write(struct json_writer *json, const struct results *results);

#endif
