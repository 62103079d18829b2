// Finds pairs of kernels to fuse. If two consecutive kernels are both at the DRAM roof, the first
// may be writing data only for the second to read it back. A trace has no addresses, so this
// compares byte counts, and the advice states its assumption that the data is the same.
#include "analyzer/advice/fusion.h"

#include "analyzer/advice/remedies.h"
#include "analyzer/kernels/thresholds.h"

#include <stdlib.h>
#include <string.h>

// Two byte counts that differ by at most this share are taken to be the same data.
#define SAME_BYTES 0.10
// Fusing must save this share of the pair's DRAM traffic, and therefore of its time.
#define WORTH_FUSING 0.20
// The search for a cycle of fusable kernels gives up after this many.
enum { LONGEST_LOOP = 64 };

// A kernel, and the predecessor that it could be fused with. These are indexed by configuration id.
struct link {
  const struct kernel *kernel, *before; // `before` is nullptr if there is no such predecessor
  double times, bytes;                  // how often the pair runs, and the bytes passed each time
};

// The caller of a matrix or FFT library cannot add work to its kernels, but a caller of PyTorch,
// CuPy, Thrust or CUB can.
static bool takes_more_work(const char *library) {
  return !library || !strcmp(library, "PyTorch") || !strcmp(library, "CuPy") ||
         !strcmp(library, "Thrust") || !strcmp(library, "CUB");
}

static bool can_fuse(const struct kernel *kernel) {
  if (!kernel || kernel->verdict.budget != BUDGET_BANDWIDTH ||
      kernel->verdict.resource->counter != COUNTER_DRAM || is_concurrent(kernel->stats))
    return false;
  return kernel->stats->primary.total_ns && takes_more_work(kernel->function->library);
}

static double read_bytes(const struct kernel *kernel) {
  return kernel->dram_bytes_per_launch * kernel->dram_read_share;
}

static double written_bytes(const struct kernel *kernel) {
  return kernel->dram_bytes_per_launch - read_bytes(kernel);
}

// Chooses the predecessor that passes the most bytes to this kernel over all its launches.
static void find_link(struct link *link, const struct link *links) {
  const struct kernel *kernel = link->kernel;
  for (const struct predecessor *predecessor = kernel->stats->predecessors;
       predecessor < kernel->stats->predecessors + MAX_PREDECESSORS; predecessor++) {
    const struct kernel *before =
        predecessor->times ? links[predecessor->config_id].kernel : nullptr;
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

// If fusable kernels form a loop, the last of one iteration cannot be fused with the first of the
// next. The kernel with the lowest configuration id is taken to be the first.
static bool opens_loop(const struct link *link, const struct link *links) {
  const struct link *at = link;
  for (int i = 0; i < LONGEST_LOOP && at->before && at >= link; i++)
    if ((at = &links[at->before->config_id]) == link) return true;
  return false;
}

static bool write_fusion(FILE *out, const struct results *results, const struct advice *advice,
                         const struct proposal *proposal) {
  const struct kernel *second = advice->pairs->second, *first = advice->pairs->first;
  fprintf(out,
          "It runs straight after %s, both at the DRAM roof, and reads enough to take in the %.0f "
          "MB which that one writes. ",
          first->function->short_name, written_bytes(first) / 1e6);
  size_t listed = MIN(proposal->count, LISTED_PAIRS);
  for (size_t i = 1; i < listed; i++)
    fprintf(out, "%s %s then %s", i == 1 ? "The gain also counts" : ";",
            advice->pairs[i].first->function->short_name,
            advice->pairs[i].second->function->short_name);
  if (proposal->count > listed) fprintf(out, "; and %zu more", proposal->count - listed);
  if (listed > 1) fputs(". ", out);
  bool are_calls = second->function->library || first->function->library;
  fprintf(out,
          "If it is those that it reads, and nothing else needs them, fuse the %s, so that they "
          "never reach DRAM.",
          are_calls ? "calls" : "kernels");
  if (are_calls) remedies_write(out, results->operators.framework, REMEDY_FUSION);
  return proposal_is_worth_it(proposal);
}

// Removes `bytes`, a total over all launches, from the kernel's traffic in the simulated change.
// Returns the nanoseconds that this saves in the primary interval.
static double remove_traffic(struct change *change, const struct kernel *kernel, double bytes) {
  double share = bytes / (kernel->dram_bytes_per_launch * (double)kernel->stats->traced.launches);
  float *saved = &change->saved[kernel->config_id];
  *saved = (float)fmin(*saved + share, 1);
  return share * (double)kernel->stats->primary.total_ns;
}

static void list_pair(struct advice *advice, struct fusable_pair pair) {
  for (struct fusable_pair *at = advice->pairs; at < advice->pairs + LISTED_PAIRS; at++) {
    if (at->first && at->saved_ns >= pair.saved_ns) continue;
    struct fusable_pair displaced = *at;
    *at = pair;
    if (!(pair = displaced).first) return;
  }
}

static bool propose(struct advice *advice, const struct results *results, const struct link *links,
                    size_t count) {
  struct proposal *proposal = &advice->proposals[advice->simulation.count];
  struct change *change = nullptr;
  for (const struct link *link = links; link < links + count; link++) {
    if (!link->before || opens_loop(link, links)) continue;
    if (!change &&
        !(change = advice_propose(
              advice, results,
              (struct proposal){{"fusion", "fuse the previous kernel into"}, write_fusion}, true)))
      return false;
    double saved_ns = remove_traffic(change, link->kernel, link->times * link->bytes) +
                      remove_traffic(change, link->before, link->times * link->bytes);
    // If the second kernel reads just as much as the first wrote, that is evidence of the same
    // data. If it reads more, the gain is only a bound. The extra bytes may be the first kernel's
    // input, which a fused kernel would read only once. An input that is itself fused away has
    // been counted already.
    double extra_bytes = read_bytes(link->kernel) - link->bytes;
    if (extra_bytes > SAME_BYTES * link->bytes) {
      const struct link *earlier = &links[link->before->config_id];
      double counted_bytes = earlier->before && !opens_loop(earlier, links) ? earlier->bytes : 0;
      proposal->finding.up_to = true;
      saved_ns +=
          remove_traffic(change, link->kernel,
                         link->times * fmin(extra_bytes, read_bytes(link->before) - counted_bytes));
    }
    proposal->count++;
    list_pair(advice, (struct fusable_pair){link->before, link->kernel, saved_ns});
    proposal->finding.kernel = advice->pairs->second;
  }
  return true;
}

// Where the sites show a framework's chains, the finding about the model covers these pairs.
bool fusion_propose(struct advice *advice, const struct results *results) {
  for (size_t i = FIRST_CHANGE; i < advice->simulation.count; i++)
    if (!strcmp(advice->proposals[i].finding.kind, "fusion")) return true;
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
