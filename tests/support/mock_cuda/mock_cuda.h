// A mock GPU, driver and CUPTI in one library, for tests on machines that have none of them.
// It checks the rules of real hardware, and prints BREACH and the rule on standard error for each
// violation.
//
// MOCK_BOARD names a file that the processes using one mock GPU share.
// MOCK_FAIL=FUNCTION:CODE[:N] makes that CUPTI function return that error, or only its Nth call.
// MOCK_VERSION is what cuptiGetVersion returns, and selects that release's behaviour.
// A copy of the library takes those two from files of the same names beside it, if there are any.
// There are two GPUs. A program uses the first that CUDA_VISIBLE_DEVICES leaves it.
#ifndef TESTS_SUPPORT_MOCK_CUDA_MOCK_CUDA_H
#define TESTS_SUPPORT_MOCK_CUDA_MOCK_CUDA_H

#include "collector/cuda/loader.h"
#include "collector/protocol/record_clock.h"
#include "schema/base/array.h"

#include <pthread.h>

#define MOCK_REPLAY_NS (20 * MILLISECOND)
enum { MOCK_SMS = 100, MOCK_DRAM_BYTES_PER_NS = 2000, LOG_ENTRIES = 1 << 18 };

// Callback ids that the headers of the build may lack.
enum { CALL_RECAPTURE = 1500, CALL_OF_A_LATER_DRIVER };
CUresult begin_recapture(void);
// The first version of cuEventElapsedTime, whose name the headers may have taken for a later one.
CUresult mock_elapsed_time(float *pMilliseconds, CUevent hStart,
                           CUevent hEnd) __asm__("cuEventElapsedTime");
// Makes the mock PyTorch report that a profiler of this type is running.
void mock_torch_profiler(int type);
// Makes the mock cuBLASLt log a product, if its logger is on.
void mock_cublas_log(const char *line);

// A CUfunction points at one of these, and a CUgraphExec at a list that ends with nullptr.
struct mock_kernel {
  const char *name, *stall;
  int64_t duration_ns;
  double dram, issue;  // shares of peak
  bool waits_for_next; // it cannot end until another kernel has been launched
  bool untimed, prefers_shared, faults;
  unsigned line;                // where it stalls, if it has line information
  bool hidden_from_pc_sampling; // set by a first graph launch made with PC sampling off
  bool graphed;
};

// One mock GPU. It is in a file that all the processes which use the GPU have mapped.
struct board {
  pthread_mutex_t lock;
  pid_t pm_owner, pc_owner;
  _Atomic int64_t busy_until_ns;
  size_t logged;
  struct log_entry {
    int64_t start_ns, end_ns;
    double dram, issue;
  } log[LOG_ENTRIES];
};

// Call before the first use of the board.
void board_choose(int gpu);
struct board *board(void);
// Claims PC or PM sampling for this process. It is a violation if either is already enabled.
void board_claim(pid_t *sampler, const pid_t *other);
// Queues work behind all that is already queued, and returns when it will run.
struct span board_run(int64_t duration_ns, double dram, double issue);
void breach_if(bool broken, const char *rule);

// Returns MOCK_VERSION or MOCK_FAIL, from the file beside this library or else from the
// environment.
const char *setting(const char *name);
uint32_t mock_version(void);
CUptiResult injected_failure(const char *function);
#define MAY_FAIL()                                                                                 \
  do {                                                                                             \
    CUptiResult failure = injected_failure(__func__);                                              \
    if (failure) return failure;                                                                   \
  } while (0)

// Defines a CUPTI function that can be made to fail, and otherwise only evaluates `effect`.
#define CALL(function, type, effect)                                                               \
  CUptiResult function(type##_Params *pParams) {                                                   \
    MAY_FAIL();                                                                                    \
    (void)(effect);                                                                                \
    return CUPTI_SUCCESS;                                                                          \
  }

// A counter data image, of PM sampling or of a replay.
struct image {
  size_t count;
  struct span spans[];
};

bool driver_is_idle(void);
bool tracing_is_on(void);
bool tracing_records(CUpti_ActivityKind kind);
void tracing_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, void *data);
// The record is delivered once `end_ns` has passed.
void tracing_add(const void *record, size_t size, int64_t end_ns);
void pc_sampling_see(struct mock_kernel *kernel, bool in_graph);

// True if the launch was replayed.
bool range_profiler_see(const struct mock_kernel *kernel, struct span span, bool in_graph);

#endif
