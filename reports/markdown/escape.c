// Escapes text by the rules of GitHub Flavored Markdown, and of HTML.
#include "reports/markdown/escape.h"

#include "schema/base/escape.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// Returns the text as printable UTF-8, cut to length, for the caller to free. When memory runs out
// it returns nullptr, and escape_copy has recorded the failure.
static char *printable_prefix(const char *text, size_t most) {
  static const char ellipsis[] = "…";
  char *clean = escape_copy(text ?: "", false);
  if (!clean || strlen(clean) <= most + strlen(ellipsis)) return clean;
  memcpy(clean + escape_fit(clean, most), ellipsis, sizeof ellipsis);
  return clean;
}

void markdown_escape_text(FILE *out, const char *text, size_t most) {
  char *clean = printable_prefix(text, most);
  for (const char *at = clean; at && *at; at++) {
    // An underscore inside a word cannot start emphasis, so identifiers stay readable.
    bool inside_word =
        at > clean && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
    if (strchr("\\`*[]<>|&~#$", *at) || (*at == '_' && !inside_word)) fputc('\\', out);
    fputc(*at, out);
  }
  free(clean);
}

void markdown_escape_code(FILE *out, const char *text, size_t most, bool in_table) {
  char *clean = printable_prefix(text, most);
  if (!clean) return;
  // A code span has no escapes, so its fence must be longer than any run of backticks inside.
  size_t longest = 0;
  for (const char *at = clean; (at = strchr(at, '`')); at += strspn(at, "`"))
    longest = MAX(longest, strspn(at, "`"));
  const char *padding = longest || !*clean ? " " : "";
  for (size_t i = 0; i <= longest; i++) fputc('`', out);
  fputs(padding, out);
  escape_print(out, clean, in_table ? "|" : "", "\\");
  fputs(padding, out);
  for (size_t i = 0; i <= longest; i++) fputc('`', out);
  free(clean);
}

void markdown_escape_title(FILE *out, const char *kind, const char *subject, const char *range) {
  fprintf(out, "# %s: ", kind);
  markdown_escape_text(out, subject, LABEL_BYTES);
  if (range) {
    fputs(", range ", out);
    markdown_escape_text(out, range, LABEL_BYTES);
  }
  fputs("\n\n", out);
}

void markdown_escape_html(FILE *out, const char *text, size_t most) {
  char *clean = printable_prefix(text, most);
  for (const char *at = clean; at && *at; at++) {
    const char *entity = *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : nullptr;
    if (entity)
      fputs(entity, out);
    else
      fputc(*at, out);
  }
  free(clean);
}
