// Takes the sizes of matrix products from cuBLASLt's logger, which cuBLAS's own calls reach too.
#ifndef COLLECTOR_INJECT_SITES_CUBLAS_LOG_H
#define COLLECTOR_INJECT_SITES_CUBLAS_LOG_H

#include "collector/inject/stacks/described.h"

// The owner sets `described`. The rest starts as zeroes.
struct cublas_log {
  struct described *described;
  int (*set_mask)(int mask); // nullptr until the logger is ours
};

// Returns whether the program has loaded cuBLASLt. The logger is left alone if the user has turned
// it on. Only one thread at a time may call this or the next.
bool cublas_log_attach(struct cublas_log *log);
// A line costs several microseconds, so the logger is on only in windows.
void cublas_log_switch(struct cublas_log *log, bool on);
// Returns the product that the calling thread has logged since it last asked. Its key is 0 if none.
struct observed_operator cublas_log_take(void);

#endif
