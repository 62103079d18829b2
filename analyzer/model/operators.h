// The work that a run's operators need, how near they come to a roof, and the totals of that.
#ifndef ANALYZER_MODEL_OPERATORS_H
#define ANALYZER_MODEL_OPERATORS_H

#include "analyzer/model/kernel.h"
#include "analyzer/model/phases.h"
#include "analyzer/model/sites.h"

// What the shapes say of one operator's use in the primary interval. What they do not say is NaN.
struct operator_model {
  double calls;
  double flops, bytes; // that one call needs
  // Its largest input or result: all its elements, and the sizes of its last two axes. They are 0
  // if they are not known.
  struct extent {
    double elements, longer, shorter;
  } largest;
  double number_bytes; // of the numbers that it computes with
  bool is_float;
  bool multiplies; // it is a product, a convolution or attention
  enum precision pipe;
  double pipe_ns, dram_ns; // that one call would take at each peak
  double share_of_roof;    // of the nearer one
  double main_ns;          // the time of all calls, without their conversions of layout
  double moved_bytes;      // to and from DRAM in one call, by the counters
};

// Returns the time that one call would take at the nearer roof.
static inline double call_at_roof_ns(const struct operator_model *model) {
  return fmax(model->pipe_ns, model->dram_ns);
}

static inline bool is_under_dram_roof(const struct operator_model *model) {
  return !(model->pipe_ns > model->dram_ns);
}

// The launches of one configuration from one site, in one phase. These hold all kernel time of the
// primary interval.
struct kernel_part {
  struct site_launches of; // its site is UNKNOWN for launches that have none
  const struct function *function;
  const struct site_entry *site;      // or nullptr
  const struct operator_model *model; // never nullptr
  enum family family;
};

// Returns how many of its operator's calls a part stands for, by its share of their time.
static inline double part_calls(const struct kernel_part *part) {
  return part->function->converts_layout
             ? 0
             : part->model->calls * (double)part->of.kernel_ns / part->model->main_ns;
}

enum framework {
  FRAMEWORK_NONE,
  FRAMEWORK_PYTORCH,
  FRAMEWORK_JAX,
  FRAMEWORK_CUPY,
  FRAMEWORK_COUNT
};

// The two ratios are NaN unless the operators with most of the family's time have them.
struct family_total {
  enum family family;
  int64_t kernel_ns;
  double share_of_roof;
  double moved_over_needed; // in bytes of DRAM
};

struct operator_results {
  enum framework framework;      // the one that runs most of the kernel time
  struct operator_model *models; // one for each of the site list's `all_uses`
  ARRAY(struct kernel_part) parts;
  size_t family_count;
  struct family_total families[FAMILY_COUNT]; // those with any time, by falling time
  // Of the products, convolutions and attention in each phase. NaN unless nearly all are known.
  struct phase_arithmetic {
    double flops_per_step, utilisation;
  } phases[MAX_PHASES];
  double modelled_share; // of the primary interval's kernel time, whose operator has its bytes
};

static inline const struct operator_model *model_of_use(const struct operator_results *operators,
                                                        const struct site_list *sites,
                                                        const struct operator_use *use) {
  return &operators->models[use - sites->all_uses.items];
}

#endif
