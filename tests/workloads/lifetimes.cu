// Programs that fork, end badly or end oddly. Usage: lifetimes NAME
#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

constexpr int STATUS = 7;

extern "C" __global__ void tick(volatile int *done, long long ns, int last) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < ns);
  assert(*done != last);
  *done = *done + 1;
}

static volatile int *done;

static void ticks(int count, long long ns, int last = -1) {
  while (count--) tick<<<1, 1>>>(done, ns, last);
}

// Eight workers, of which some exit, some exec and some are killed, all while kernels run.
static void forks() {
  for (int worker = 0; worker < 8; worker++) {
    ticks(100, 200000);
    pid_t child = fork();
    if (!child && worker % 4 == 0) exit(0);
    if (!child && worker % 4 == 1) _exit(0);
    if (!child && worker % 4 == 2) execlp("true", "true", nullptr);
    if (!child) pause();
    if (worker % 4 == 3) kill(child, SIGKILL);
    int status;
    waitpid(child, &status, 0);
    printf("%d ", status), fflush(stdout);
    cudaDeviceSynchronize();
  }
  printf("%d\n", *done);
}

static void racing() {
  std::thread([] {
    for (;;) ticks(1, 1000);
  }).detach();
  while (*done < 3000) usleep(1000);
}

static struct LastWords {
  bool wanted;
  ~LastWords() {
    if (wanted) ticks(10, 1000), cudaDeviceSynchronize();
  }
} last_words;

static void destructor() {
  ticks(1000, 100000);
  cudaDeviceSynchronize();
  last_words.wanted = true;
}

static void reset() {
  ticks(1000, 100000);
  cudaDeviceSynchronize();
  cudaDeviceReset();
}

// The handler runs in the middle of a driver call, as it does for many programs at Ctrl-C.
static void handler() {
  signal(SIGALRM, [](int) { exit(STATUS); });
  ticks(100, 1000);
  ualarm(300000, 0);
  for (;;) ticks(10, 100000), cudaDeviceSynchronize();
}

// With slow kernels still queued, it prints how many have run, and ends.
template <void (*end)()> static void suddenly() {
  ticks(4, 1000);
  ticks(100, 50000000);
  while (*done < 36) usleep(1000);
  printf("%d\n", *done), fflush(stdout);
  end();
}

static void quit() { _exit(STATUS); }
static void stop() { abort(); }
template <int number> static void send() { raise(number); }

static void device_assert() {
  ticks(100, 50000000, 32);
  printf("32 %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*run)();
  } lives[] = {{"forks", forks},
               {"racing", racing},
               {"destructor", destructor},
               {"reset", reset},
               {"handler", handler},
               {"_exit", suddenly<quit>},
               {"abort", suddenly<stop>},
               {"segv", suddenly<send<SIGSEGV>>},
               {"term", suddenly<send<SIGTERM>>},
               {"kill", suddenly<send<SIGKILL>>},
               {"assert", device_assert}};
  for (const auto &life : lives) {
    if (argc != 2 || strcmp(argv[1], life.name)) continue;
    cudaMallocHost((void **)&done, sizeof *done);
    *done = 0;
    life.run();
    return STATUS;
  }
  fputs("usage: lifetimes NAME, where NAME is one of", stderr);
  for (const auto &life : lives) fprintf(stderr, " %s", life.name);
  return fputc('\n', stderr), 2;
}
