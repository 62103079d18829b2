// A collective ends when its last rank arrives, so the rank that spends least time in them is the
// one that the others wait for, whether its kernels or its host make it late.
#include "analyzer/job/balance.h"

#include <math.h>

#define NOTABLE_LOSS 0.05 // of the interval; a smaller wait names no straggler

bool rank_tally_add(struct rank_tally *tally, const struct event *kernel, int64_t counted_ns) {
  struct balance *balance = &tally->balance;
  const struct rank *known = balance->ranks.items;
  if (!balance->ranks.count || known[tally->latest].process != kernel->process ||
      known[tally->latest].device != kernel->device) {
    int64_t key[] = {kernel->process, kernel->device},
            at = hashmap_find(&tally->index_of_rank, key, sizeof key);
    if (at == UNKNOWN) {
      at = (int64_t)balance->ranks.count;
      if (!ARRAY_PUSH(&balance->ranks, (struct rank){key[0], key[1], kernel->start_ns}) ||
          !hashmap_add(&tally->index_of_rank, key, sizeof key, at))
        return false;
    }
    tally->latest = (size_t)at;
  }
  struct rank *rank = &balance->ranks.items[tally->latest];
  *(kernel->part == PART_COMMUNICATION ? &rank->communication_ns : &rank->compute_ns) +=
      (double)counted_ns;
  rank->last_ns = MAX(rank->last_ns, kernel->end_ns);
  return true;
}

static int compare_ranks(const void *left, const void *right) {
  const struct rank *a = left, *b = right;
  return COMPARE(a->number, b->number) ?: COMPARE(a->device, b->device) ?: COMPARE(a->process, b->process);
}

static void find_straggler(struct balance *balance, const struct tables *tables,
                           double interval_ns) {
  struct rank *ranks = balance->ranks.items;
  size_t count = balance->ranks.count;
  int64_t all_begun_ns = 0, first_done_ns = INT64_MAX;
  for (size_t i = 0; i < count; i++) {
    const struct process *process = tables_row(tables, TABLE_PROCESSES, ranks[i].process);
    ranks[i].pid = process->pid;
    ranks[i].number = process->rank;
    all_begun_ns = MAX(all_begun_ns, ranks[i].first_ns);
    first_done_ns = MIN(first_done_ns, ranks[i].last_ns);
  }
  // Processes that run one after another are not the ranks of a job.
  if (count < 2 || all_begun_ns >= first_done_ns) {
    balance->ranks.count = 0;
    return;
  }
  array_sort(ranks, count, sizeof *ranks, compare_ranks);
  const struct rank *busiest = ranks, *latest = ranks;
  double compute_ns = 0, communication_ns = 0;
  for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
    compute_ns += rank->compute_ns / (double)count;
    communication_ns += rank->communication_ns / (double)count;
    if (rank->compute_ns > busiest->compute_ns) busiest = rank;
    if (rank->communication_ns < latest->communication_ns) latest = rank;
  }
  bool collective = latest->communication_ns > 0;
  balance->imbalance = busiest->compute_ns / compute_ns - 1;
  balance->lost_ns =
      collective ? communication_ns - latest->communication_ns : busiest->compute_ns - compute_ns;
  if (balance->lost_ns >= NOTABLE_LOSS * interval_ns)
    balance->straggler = collective ? latest : busiest;
}

struct balance rank_tally_finish(struct rank_tally *tally, const struct tables *tables,
                                 double interval_ns) {
  hashmap_clear(&tally->index_of_rank);
  find_straggler(&tally->balance, tables, interval_ns);
  return tally->balance;
}
