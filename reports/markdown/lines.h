// Prints lines of the host's code, and the table of time by line.
#ifndef REPORTS_MARKDOWN_LINES_H
#define REPORTS_MARKDOWN_LINES_H

#include "analyzer/model/results.h"
#include <stdio.h>

// Prints a line, and then the own line that leads to it if that differs.
void lines_print_line(FILE *out, const struct tables *tables, const struct host_line *line,
                      bool in_table);
// Prints the lines of a finding as a sentence, if it has any.
void lines_print_finding(FILE *out, const struct tables *tables, const struct finding *finding);
// Prints what a person wrote to launch a kernel, for the first column of its row. Returns whether
// that names an operator, which then stands for the kernel's name.
bool lines_print_kernel_cell(FILE *cell, const struct results *results,
                             const struct kernel *kernel);
// Prints the item of a kernel's detail that lists its lines and operators, if it has any.
void lines_print_kernel_detail(FILE *out, const struct results *results,
                               const struct kernel *kernel);

void lines_print_table(FILE *out, const struct results *results);

#endif
