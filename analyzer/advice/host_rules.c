// The general finding gives way to one for a known cause, if that gains most of as much.
#include "analyzer/advice/host_rules.h"

#include "analyzer/advice/remedies.h"
#include "schema/frames.h"

#include <stdlib.h>

// The operation that ends this share of the gaps in which the host works is named.
#define MAIN_GAPS 0.30
// Gaps that come at most once for each phase, and in no more than this share of the steps, lie
// between the stages of the run.
#define RARE_GAPS 0.25
// A library that takes this long before each launch is making a plan for it.
#define PLANNING_NS 1e6

// Returns the gaps that hold a large share of the time in which the host works, or nullptr.
static const struct gap_total *main_host_gaps(const struct results *results) {
  const struct gap_list *gaps = &results->time.gaps;
  for (const struct gap_total *gap = gaps->items; gap < gaps->items + gaps->count; gap++)
    if (gap->cause == PART_IDLE_HOST)
      return (double)gap->idle_ns >=
                     MAIN_GAPS * (double)primary_interval(results)->parts_ns[PART_IDLE_HOST]
                 ? gap
                 : nullptr;
  return nullptr;
}

static bool host_works_in_a_loop(const struct results *results) {
  const struct gap_total *gap = main_host_gaps(results);
  return results->plan.steps && (!gap || gap->count > (int64_t)results->plan.phase_count ||
                                 (double)gap->count > RARE_GAPS * (double)results->plan.steps);
}

// The host must be in the library's own call, so its line is one that launches the kernel.
static bool is_planning(const struct gap_total *gap) {
  return gap && gap->function && gap->function->task && !strcmp(gap->function->library, "cuDNN") &&
         gap->count >= OFTEN && (double)gap->idle_ns >= PLANNING_NS * (double)gap->count &&
         (!gap->line || gap->line->costs.launches);
}

static bool has_known_cause(const struct advice *advice, const struct proposal *proposal) {
  double saved = 0;
  for (size_t i = FIRST_CHANGE; i < advice->simulation.count; i++) {
    unsigned drops = advice->simulation.changes[i].drops;
    if (drops && !(drops & ~KNOWN_HOST_WORK) && proposal_is_worth_it(&advice->proposals[i]))
      saved += 1 - 1 / advice->proposals[i].finding.speedup;
  }
  return saved >= MOST_OF_THE_GAIN * (1 - 1 / proposal->finding.speedup);
}

static void write_next_step(FILE *out, const struct results *results,
                            const struct proposal *proposal, const struct gap_total *gap) {
  const struct function *next = gap ? gap->function : nullptr;
  if (next && next->task) {
    fprintf(out,
            "%s's %s.%s A library may plan or compile again for each new shape; if so, pad to a "
            "few fixed shapes, or use another backend.",
            next->library, next->task,
            *proposal->finding.lines ? "" : " Look at what the host does just before that.");
    if (is_planning(gap))
      remedies_write(out, results->operators.framework,
                     next->attends ? REMEDY_ONE_ATTENTION_PLAN : REMEDY_ONE_CONVOLUTION_PLAN);
  } else if (!host_works_in_a_loop(results)) {
    fputs(". If that work is more than a test's set-up and checks, shorten it, or do it while the "
          "GPU computes.",
          out);
  } else {
    fprintf(out, ". Take that work out of the loop, or do it ahead in other threads.%s",
            results->ranges.count && !*proposal->finding.lines
                ? " The ranges may show which part it is."
                : "");
  }
}

static bool write_host_work(FILE *out, const struct results *results, const struct advice *advice,
                            const struct proposal *proposal) {
  const struct gap_total *gap = main_host_gaps(results);
  const struct function *next = gap ? gap->function : nullptr;
  fprintf(out,
          "The GPU is starved: it is idle %s of the time while the host works or waits outside "
          "CUDA",
          format_percent(primary_share_in(results, PART_IDLE_HOST)).text);
  if (gap)
    fprintf(out, ", and %s of that, in %s gap%s, ends at ",
            format_duration((double)gap->idle_ns).text, format_count((double)gap->count).text,
            gap->count == 1 ? "" : "s");
  if (gap && !(next && next->task))
    fputs(next                               ? next->short_name
          : gap->direction == COPY_TO_DEVICE ? "a copy to the GPU"
                                             : "a copy",
          out);
  write_next_step(out, results, proposal, gap);
  return proposal_is_worth_it(proposal) && !advice_blames_syncs(advice, proposal) &&
         !has_known_cause(advice, proposal);
}

// The first three keep the kind of the general finding.
static const struct cause {
  const char *kind, *heading;
  enum framework_code within;
  enum activity activity;
  bool up_to;
  const char *evidence, *change;
} causes[] = {
    {"host_bound", "load the batches in worker processes", WITHIN_LOADING_BATCH, HOST_LOADING_BATCH,
     false, "a DataLoader makes each batch in the program's own process",
     "Give it num_workers, such as one for each free core."},
    {"host_bound", "feed the GPU faster", WITHIN_AWAITING_BATCH, HOST_AWAITING_BATCH, true,
     "the program waits for a DataLoader's workers",
     "Raise num_workers while cores are free, or make each sample cheaper to load."},
    {"host_bound", "keep the loader's workers", WITHIN_MANAGING_WORKERS, HOST_MANAGING_WORKERS,
     false, "a DataLoader starts and ends its workers", "Give it persistent_workers=True."},
    {"recompiling", "compile only once", WITHIN_COMPILING, HOST_COMPILING, false,
     "the framework compiles again, within the steps", "Pad the inputs to a few fixed shapes."},
};

static bool write_cause(FILE *out, const struct results *results, const struct advice *,
                        const struct proposal *proposal) {
  const struct cause *cause = &causes[proposal->count];
  fprintf(out, "The GPU is idle for %s while %s. %s", format_duration(proposal->total_ns).text,
          cause->evidence, cause->change);
  if (cause->within == WITHIN_COMPILING)
    remedies_write(out, results->operators.framework, REMEDY_ONE_COMPILATION);
  return proposal_is_worth_it(proposal);
}

static bool propose_cause(struct advice *advice, const struct results *results, size_t index) {
  const struct site_list *sites = &results->sites;
  const struct cause *cause = &causes[index];
  struct proposal proposal = {
      {cause->kind, cause->heading, .up_to = cause->up_to}, write_cause, index};
  double *line_ns = calloc(sites->lines.count + 1, sizeof *line_ns);
  if (!line_ns) return false;
  for (const struct site_entry *site = sites->sites.items;
       site < sites->sites.items + sites->sites.count; site++) {
    if (!(site->within & cause->within)) continue;
    double site_ns = (double)site->costs.idle_ns[PART_IDLE_HOST];
    proposal.total_ns += site_ns;
    if (line_index(site->line) != UNKNOWN) line_ns[site->line->index] += site_ns;
  }
  finding_lines_choose_by(&proposal.finding, sites, line_ns);
  free(line_ns);
  if (proposal.total_ns >= WORTH_SAVING * own_ns(primary_interval(results)))
    *advice_propose(advice, results, proposal, false) = (struct change){1U << cause->activity};
  return true;
}

// Without steps, a loop cannot be told from set-up that has to stay, so the gain is only a bound.
bool host_rules_propose(struct advice *advice, const struct results *results) {
  if (!primary_part_matters(results, PART_IDLE_HOST)) return true;
  const char *heading = is_planning(main_host_gaps(results)) ? "stop planning again for each shape"
                        : host_works_in_a_loop(results)
                            ? "take the host's work out of the loop"
                            : "shorten the host's work between GPU operations";
  *advice_propose(advice, results,
                  (struct proposal){{"host_bound", heading, .up_to = !results->plan.steps},
                                    write_host_work,
                                    .cost = COST_HOST_WORK},
                  false) = (struct change){1U << HOST_WORK | KNOWN_HOST_WORK};
  for (size_t i = 0; results->plan.steps && i < COUNT_OF(causes); i++)
    if (!propose_cause(advice, results, i)) return false;
  return true;
}
