// Formats numbers, durations and sizes. The advice and the reports share these functions, so that a
// figure in a sentence reads the same as in a table.
#ifndef ANALYZER_MODEL_FORMAT_H
#define ANALYZER_MODEL_FORMAT_H

// What every function but format_bar gives for a value that is not finite.
#define FORMAT_UNKNOWN "–"

// This is returned by value, so `format_bytes(n).text` needs no buffer from the caller. The text
// is valid until the end of the full expression.
struct formatted {
  char text[48];
};

struct formatted format_percent(double share);    // "42%", "4.2%" or "<0.1%"
struct formatted format_duration(double ns);      // "1.25 ms"; a negative duration is unknown
struct formatted format_bytes(double bytes);      // "12.5 MB", in powers of 1000
struct formatted format_flops(double operations); // "125 GFLOP"
struct formatted format_count(double count);      // "12,500"
struct formatted format_mean(double count);       // "1.25", for a count that need not be whole
struct formatted format_change(double ns);        // "+1.25 ms"
struct formatted format_growth(double share);     // "−12.5%"
struct formatted format_factor(double factor);    // "1.25×"
struct formatted format_bar(double share);        // up to 15 block characters; empty for NaN

#endif
