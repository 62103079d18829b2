// Two kernels at the DRAM roof, one straight after the other, may pass their data through DRAM for
// no reason. The trace does not show addresses, so the advice names its condition.
#include "analyzer/advice/fusion.h"

#include "analyzer/kernels/thresholds.h"

#include <stdlib.h>
#include <string.h>

#define SAME_BYTES 0.10
#define WORTH_FUSING 0.20 // of the pair's time
enum { LONGEST_LOOP = 64 };

struct link {
  const struct kernel *kernel, *before; // the second is NULL if there is none to fuse it with
  double times, bytes;                  // the bytes that pass between the two
};

// The caller of a matrix or FFT library cannot add to its kernels, but one of PyTorch or Thrust
// can.
static bool can_fuse(const struct kernel *kernel) {
  if (!kernel || kernel->verdict.budget != BUDGET_BANDWIDTH ||
      kernel->verdict.resource->counter != COUNTER_DRAM || is_concurrent(kernel->stats))
    return false;
  const char *library = kernel->function->library;
  return kernel->stats->primary.total_ns && (!library || !strcmp(library, "PyTorch") ||
                                             !strcmp(library, "Thrust") || !strcmp(library, "CUB"));
}

static double read_bytes(const struct kernel *kernel) {
  return kernel->dram_bytes_per_launch * kernel->dram_read_share;
}

static double written_bytes(const struct kernel *kernel) {
  return kernel->dram_bytes_per_launch - read_bytes(kernel);
}

static void find_link(struct link *link, const struct link *links) {
  const struct kernel *kernel = link->kernel;
  for (const struct predecessor *predecessor = kernel->stats->predecessors;
       predecessor < kernel->stats->predecessors + MAX_PREDECESSORS; predecessor++) {
    const struct kernel *before = predecessor->times ? links[predecessor->config_id].kernel : NULL;
    if (before == kernel || !can_fuse(before)) continue;
    double bytes = fmin(written_bytes(before), read_bytes(kernel)),
           times = (double)predecessor->times;
    if (bytes >= (1 - SAME_BYTES) * written_bytes(before) &&
        2 * bytes >=
            WORTH_FUSING * (before->dram_bytes_per_launch + kernel->dram_bytes_per_launch) &&
        times * bytes > link->times * link->bytes)
      *link = (struct link){kernel, before, times, bytes};
  }
}

// In a loop of such kernels, the last of one step and the first of the next stay apart.
static bool opens_loop(const struct link *link, const struct link *links) {
  const struct link *at = link;
  for (int i = 0; i < LONGEST_LOOP && at->before && at >= link; i++)
    if ((at = &links[at->before->config_id]) == link) return true;
  return false;
}

static bool write_fusion(FILE *out, const struct results *results, const struct advice *advice,
                         const struct proposal *proposal) {
  (void)results, (void)advice;
  const struct kernel *second = proposal->finding.kernel, *first = proposal->other;
  fprintf(out,
          "It runs straight after %s, both at the DRAM roof, and reads enough to take in the %.0f "
          "MB which that one writes. ",
          first->function->short_name, written_bytes(first) / 1e6);
  if (proposal->count > 1)
    fprintf(out, "So it is with %zu more pair%s. ", proposal->count - 1,
            proposal->count > 2 ? "s" : "");
  fprintf(out,
          "If it is those that it reads, and nothing else needs them, fuse the %s, so that they "
          "never reach DRAM.",
          second->function->library || first->function->library
              ? "calls (in PyTorch, with torch.compile)"
              : "kernels");
  return proposal->finding.speedup >= WORTH_DOING;
}

static double save(struct change *change, const struct kernel *kernel, double bytes) {
  double share = bytes / (kernel->dram_bytes_per_launch * (double)kernel->stats->traced.launches);
  float *saved = &change->saved[kernel->config_id];
  *saved = (float)fmin(*saved + share, 1);
  return share * (double)kernel->stats->primary.total_ns;
}

static bool propose(struct advice *advice, const struct results *results, const struct link *links,
                    size_t count) {
  struct proposal *proposal = &advice->proposals[advice->simulation.count];
  struct change *change = NULL;
  for (const struct link *link = links; link < links + count; link++) {
    if (!link->before || opens_loop(link, links)) continue;
    if (!change &&
        !(change = advice_propose(
              advice, results,
              (struct proposal){{"fusion", "fuse the previous kernel into"}, write_fusion}, true)))
      return false;
    double saved_ns = save(change, link->kernel, link->times * link->bytes) +
                      save(change, link->before, link->times * link->bytes);
    // Reading just what the other wrote is evidence that it is the same data. What it reads besides
    // may be the other's input, which a fused kernel would read once.
    double besides = read_bytes(link->kernel) - link->bytes;
    if (besides > SAME_BYTES * link->bytes) {
      proposal->finding.up_to = true;
      saved_ns += save(change, link->kernel, link->times * fmin(besides, read_bytes(link->before)));
    }
    proposal->count++;
    if (saved_ns <= proposal->saved_ns) continue;
    proposal->saved_ns = saved_ns;
    proposal->finding.kernel = link->kernel;
    proposal->other = link->before;
  }
  return true;
}

bool fusion_propose(struct advice *advice, const struct results *results) {
  size_t count = results->catalog.configs.count;
  struct link *links = calloc(count + 1, sizeof *links);
  if (!links) return false;
  for (size_t i = 0; i < results->kernels.count; i++)
    links[results->kernels.items[i].config_id].kernel = &results->kernels.items[i];
  for (size_t id = 0; id < count; id++)
    if (can_fuse(links[id].kernel)) find_link(&links[id], links);
  bool proposed = propose(advice, results, links, count);
  free(links);
  return proposed;
}
