// What an export reads: the records, and the results that name and judge their kernels.
#ifndef REPORTS_EXPORT_SOURCE_H
#define REPORTS_EXPORT_SOURCE_H

#include "analyzer/model/results.h"
#include "schema/reader.h"

// No kernel may have been left out of the results.
struct source {
  struct reader *reader;
  const struct results *results;
};

// Returns a copy that suits one format, or NULL when memory runs out.
typedef char *text_converter(const char *text);

// Records repeat a few names millions of times, so each is converted once.
struct texts {
  size_t string_count, count;
  char **items; // the trace's strings, and then the functions' short names
};

// False when memory runs out. They need texts_free even then.
bool texts_convert(struct texts *texts, const struct results *results, text_converter *convert);
void texts_free(struct texts *texts);

static inline const char *texts_of_config(const struct texts *texts, const struct results *results,
                                          int64_t config) {
  return texts->items[texts->string_count + (size_t)results->function_ids[config]];
}

#endif
