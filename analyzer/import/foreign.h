// Recognises files that are easily taken for a trace, so that a refusal can say what to do.
#ifndef ANALYZER_IMPORT_FOREIGN_H
#define ANALYZER_IMPORT_FOREIGN_H

// What the file is, and what to do instead; or NULL if it is of no format known here.
const char *foreign_explain(const char *path);

#endif
