// What the report advises, and what it says about the limits of its own evidence.
#ifndef ANALYZER_MODEL_FINDINGS_H
#define ANALYZER_MODEL_FINDINGS_H

#include "analyzer/model/kernel.h"
#include "analyzer/model/sites.h"

enum { MAX_FINDING_LINES = 3, SHOWN_FINDINGS = 5 };

struct finding {
  const char *kind;
  const char *heading;         // the change in a few words, which the kernel's name may follow
  const struct kernel *kernel; // nullptr if the finding is about the whole program
  double speedup;              // of the primary interval, as it would run without tracing
  bool up_to;                  // the speed-up is only a bound
  bool at_roof;                // nothing is wasted, so only less work would help
  unsigned phases;             // a bit for each phase that the change is known to speed up
  size_t change;               // its number in the simulation
  char *text;
  // The lines of the host's code to change, the most important first. Unused entries are nullptr.
  const struct host_line *lines[MAX_FINDING_LINES];
};

struct findings {
  struct finding *items; // best first
  size_t count, capacity;
  // What tracing added to the primary interval. NaN if that was never measured on this chip.
  double tracing_ns;
  bool nothing_to_fix;
  struct joint_gain {
    unsigned findings; // a bit for each of the shown findings that it covers; 0 unless several are
    double speedup;
    bool up_to;
  } together;
};

struct notes {
  char **items;
  size_t count, capacity;
  bool complete; // whether the trace holds every launch of a finished run
};

#endif
