// Opens whatever a user names as one trace: a file, several, or a folder of them.
#ifndef ANALYZER_IMPORT_INPUT_H
#define ANALYZER_IMPORT_INPUT_H

#include "schema/reader.h"

// The error names the file.
struct reader *input_open(char *const paths[], size_t count, struct error *error);

#endif
