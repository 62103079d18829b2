// Opens what the user names as a single trace: a file, a pipe, several files, or a folder of them.
#ifndef ANALYZER_IMPORT_INPUT_H
#define ANALYZER_IMPORT_INPUT_H

#include "schema/reader.h"

// Several traces are joined as the ranks of one job. On failure it returns nullptr, and the error
// names the file.
struct reader *input_open(char *const paths[], size_t count, struct error *error);

#endif
