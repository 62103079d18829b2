// The table leaves out a column in which it has nothing.
#include "reports/markdown/families.h"

#include "analyzer/model/format.h"
#include "reports/labels.h"
#include "reports/markdown/table.h"

// Families are listed down to this share of kernel time.
#define NOTABLE_FAMILY 0.01

enum { FAMILY, TIME, ROOF, MOVED, COLUMN_COUNT };

void families_print_table(FILE *out, const struct results *results) {
  static const struct markdown_table_column columns[COLUMN_COUNT] = {
      [FAMILY] = {"Family", MARKDOWN_TABLE_LEFT},
      [TIME] = {"Kernel time", MARKDOWN_TABLE_RIGHT},
      [ROOF] = {"Share of roof", MARKDOWN_TABLE_RIGHT | MARKDOWN_TABLE_OPTIONAL},
      [MOVED] = {"Bytes moved", MARKDOWN_TABLE_RIGHT | MARKDOWN_TABLE_OPTIONAL}};
  const struct operator_results *operators = &results->operators;
  struct markdown_table table;
  if (operators->family_count < 2 || operators->families->family == FAMILY_OTHER ||
      !markdown_table_begin(&table, columns, COUNT_OF(columns)))
    return;
  for (size_t i = 0; i < operators->family_count; i++) {
    const struct family_total *total = &operators->families[i];
    double share = (double)total->kernel_ns / (double)results->totals.primary.total_ns;
    if (share < NOTABLE_FAMILY) break;
    markdown_table_add(&table, "%s", family_labels[total->family].words);
    markdown_table_add(&table, "%s", format_percent(share).text);
    fputs(format_percent(total->share_of_roof).text,
          markdown_table_cell(&table, !isnan(total->share_of_roof)));
    fputs(format_factor(total->moved_over_needed).text,
          markdown_table_cell(&table, !isnan(total->moved_over_needed)));
    markdown_table_end_row(&table);
  }
  fputs("\n### By family\n\n", out);
  markdown_table_print(&table, out);
  if (markdown_table_shows(&table, ROOF))
    fputs(
        "\n**Share of roof** is the time that the operators' shapes need at the GPU's peaks, over "
        "the time that they take.\n",
        out);
  if (markdown_table_shows(&table, MOVED))
    fputs("\n**Bytes moved** is their traffic to DRAM, over that of reading each input and writing "
          "each result once. Under 1×, a cache holds some of the data.\n",
          out);
}

void families_print_arithmetic(FILE *out, const struct results *results) {
  const struct phase_arithmetic *arithmetic = results->operators.phases;
  if (!results->plan.phase_count || isnan(arithmetic->flops_per_step)) return;
  fprintf(out, "A step%s multiplies matrices for %s",
          results->plan.phase_count > 1 ? " of the main phase" : "",
          format_flops(arithmetic->flops_per_step).text);
  if (!isnan(arithmetic->utilisation))
    fprintf(out, ", which is **%s** of what the GPU could do in that time (FLOP utilisation)",
            format_percent(arithmetic->utilisation).text);
  fputs(".\n", out);
}
