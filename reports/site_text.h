// How the reports name frames and operators.
#ifndef REPORTS_SITE_TEXT_H
#define REPORTS_SITE_TEXT_H

#include "analyzer/model/sites.h"

// This is returned by value, as `struct formatted` is. It is plain text, and is cut if it is too
// long.
struct site_text {
  char text[512];
};

// "model.py:175", or for a frame without a line "solve (app)". A `short_file` has no folder.
struct site_text site_text_frame(const struct tables *tables, const struct frame *frame,
                                 bool short_file);
// "mm 8192×1024·1024×2816", with at most three inputs. It is empty if the operator is not known.
struct site_text site_text_operator(const struct operator_use *use);

#endif
