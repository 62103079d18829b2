// cuBLASLt's logger. The mock is also installed under the name libcublasLt.so.13.
#include "tests/support/mock_cuda/mock_cuda.h"

#include <stdio.h>

typedef void line_callback(int level, const char *function, const char *line);
int cublasLtLoggerSetFile(FILE *file);
int cublasLtLoggerSetCallback(line_callback *callback);
int cublasLtLoggerSetMask(int mask);

static bool prints = true;
static line_callback *log_callback;
static int log_mask;

int cublasLtLoggerSetFile(FILE *file) { return prints = file, 0; }
int cublasLtLoggerSetCallback(line_callback *callback) { return log_callback = callback, 0; }
int cublasLtLoggerSetMask(int mask) { return log_mask = mask, 0; }

void mock_cublas_log(const char *line) {
  if (log_mask && prints) puts(line);
  if (log_mask && log_callback) log_callback(2, "cublasLtTSTMatmul", line);
}
