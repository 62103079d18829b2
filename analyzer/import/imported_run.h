// What is known of an imported run once all its records have been read.
#ifndef ANALYZER_IMPORT_IMPORTED_RUN_H
#define ANALYZER_IMPORT_IMPORTED_RUN_H

#include "schema/records.h"

// A call is notable if it lasts this long, or if it launches a graph.
enum { LONG_CALL_NS = 1000000 };

struct imported_run {
  const struct tables *tables;
  const struct call_record *calls; // the notable ones, by rising start
  size_t call_count;
  int64_t origin_ns;        // the time in the file that is stored as 0
  int64_t first_ns, end_ns; // the stored times of its first event and of its end
};

#endif
