// Where in the host's code the GPU's work and its idle time come from. A trace has a site for each
// stack and operator. The results group those by line, and by line and operator.
#ifndef ANALYZER_MODEL_SITES_H
#define ANALYZER_MODEL_SITES_H

#include "analyzer/model/parts.h"

// What some sites account for in the primary interval.
struct site_costs {
  int64_t launches, kernel_ns, backward_ns,
      communication_ns;                             // the last two are part of `kernel_ns`
  int64_t copy_ns, pageable_ns;                     // likewise
  int64_t syncs, sync_ns, allocations, allocate_ns; // the times are the host's
  int64_t idle_ns[PART_COUNT];                      // of the GPU, while the host was there
  int64_t whole_run_ns; // of its kernels, whether or not they ran in the primary interval
};

static inline int64_t site_time_ns(const struct site_costs *costs) {
  return costs->kernel_ns + costs->copy_ns + idle_ns(costs->idle_ns);
}

// All sites that have the same line and the same own line.
struct host_line {
  const struct frame *frame; // the innermost outside the framework and the runtime
  const struct frame *own;   // the innermost outside installed packages too; or nullptr
  int64_t stack;             // the innermost frame of its site with most time
  struct site_costs costs;
  const struct operator_use *main_operator; // the one with most kernel time, or nullptr
  int64_t index;                            // in the list of lines, or UNKNOWN if it has no costs
};

// All sites that have the same line and operator, in the same pass.
struct operator_use {
  const struct host_line *line; // or nullptr
  const char *name, *inputs;    // either may be nullptr; `inputs` reads "bf16[8,1024] f32[]"
  bool backward;
  struct site_costs costs;
  int64_t inferred_launches; // those for which the operator was not observed
};

// The launches of one configuration from one of the trace's sites, or from none, in one phase.
struct site_launches {
  int64_t config_id, site;
  int64_t place;                             // 0 outside the phases
  int64_t launches, kernel_ns, whole_run_ns; // the first two are of the primary interval
  // Where a launch could be fused with the kernel before it, what the shorter of the two took.
  int64_t chained_ns;
};

enum { LISTED_USES = 3 };

// What one configuration is launched for.
struct kernel_uses {
  size_t count;
  struct {
    const struct operator_use *use; // nullptr in an unused entry
    double share;                   // of the configuration's time
  } top[LISTED_USES];               // by falling time
};

// Everything is empty if the trace has no sites.
struct site_list {
  // By the id of a site in the trace.
  ARRAY(struct site_entry {
    const struct site *row;
    struct host_line *line; // or nullptr
    struct operator_use *use;
    struct site_costs costs;
    unsigned within; // the bits of `enum framework_code` that any of its frames has
  })
  sites;
  ARRAY(struct host_line) all_lines;
  ARRAY(struct operator_use) all_uses;
  ARRAY(const struct host_line *) lines;        // those with any costs, by falling time
  ARRAY(const struct operator_use *) operators; // those with a name and a launch, by falling time
  ARRAY(struct site_launches) launches;
  struct kernel_uses *uses_of_config;
  double line_share, shapes_share; // of all kernel time; NaN if the trace has no sites
};

// Returns the use for which a configuration runs most, or nullptr.
static inline const struct operator_use *main_use(const struct site_list *sites,
                                                  int64_t config_id) {
  return sites->uses_of_config ? sites->uses_of_config[config_id].top->use : nullptr;
}

static inline const struct host_line *main_line(const struct site_list *sites, int64_t config_id) {
  return main_use(sites, config_id) ? main_use(sites, config_id)->line : nullptr;
}

static inline int64_t line_index(const struct host_line *line) {
  return line ? line->index : UNKNOWN;
}

#endif
