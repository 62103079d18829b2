// What an export reads: the trace's records, and the results that give their kernels' names and
// verdicts.
#ifndef REPORTS_EXPORT_SOURCE_H
#define REPORTS_EXPORT_SOURCE_H

#include "analyzer/model/results.h"
#include "schema/reader.h"

// The results must list every kernel, since any launch may refer to one; so no --kernel filter.
struct source {
  struct reader *reader;
  const struct results *results;
};

// Returns a copy of the text that is escaped for one format, or nullptr when memory runs out.
typedef char *source_text_converter(const char *text);

// Records repeat a few names millions of times, so each name is converted only once.
struct source_texts {
  size_t string_count, count;
  char **items; // the trace's strings, and then the functions' short names
};

// Returns false when memory runs out. Call source_texts_free either way.
bool source_texts_convert(struct source_texts *texts, const struct results *results,
                          source_text_converter *convert);
void source_texts_free(struct source_texts *texts);

// The converted short name of the function that a launch config runs.
static inline const char *source_texts_of_config(const struct source_texts *texts,
                                                 const struct results *results, int64_t config) {
  const struct catalog *catalog = &results->catalog;
  size_t function = (size_t)(catalog->configs.items[config].function - catalog->functions.items);
  return texts->items[texts->string_count + function];
}

#endif
