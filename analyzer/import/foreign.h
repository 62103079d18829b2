// Recognises files that are easily mistaken for a trace, so that the error can say what to do.
#ifndef ANALYZER_IMPORT_FOREIGN_H
#define ANALYZER_IMPORT_FOREIGN_H

// Returns a constant text that says what the file is and what to do instead, or nullptr if its
// format is not recognised.
const char *foreign_explain(const char *path);

#endif
