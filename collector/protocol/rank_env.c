// These tools nest, as torchrun does inside srun, so the one likeliest to be innermost comes first.
#include "collector/protocol/rank_env.h"

#include "schema/base/array.h"
#include "schema/tables.h"

#include <stdlib.h>

// SLURM_NTASKS is not used, because a batch script has it and SLURM_PROCID though it runs only
// once.
static const struct {
  const char *rank, *ranks;
} variables[] = {{"RANK", "WORLD_SIZE"},
                 {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                 {"PMI_RANK", "PMI_SIZE"},
                 {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

static int64_t number_in(const char *variable) {
  char *text = getenv(variable), *end = nullptr;
  int64_t number = text ? strtoll(text, &end, 10) : UNKNOWN;
  return end != text && !*end && number <= TRACE_MAX_SIZE ? number : UNKNOWN;
}

struct rank_env rank_env_read(void) {
  for (size_t i = 0; i < COUNT_OF(variables); i++) {
    struct rank_env place = {number_in(variables[i].rank), number_in(variables[i].ranks)};
    if (place.rank >= 0 && place.rank < place.ranks && place.ranks > 1) return place;
  }
  return (struct rank_env){UNKNOWN, UNKNOWN};
}
