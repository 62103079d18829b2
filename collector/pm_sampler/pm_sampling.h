// PM sampling of one device: the calls to CUPTI, in the order that it requires.
#ifndef COLLECTOR_PM_SAMPLER_PM_SAMPLING_H
#define COLLECTOR_PM_SAMPLER_PM_SAMPLING_H

#include "collector/pm_sampler/burst.h"
#include "collector/pm_sampler/metrics.h"

// The counter data image has room for a burst that overruns, after any short ones that it holds.
enum { IMAGE_SAMPLES = BURST_SAMPLES + 250 };

// All zeroes is a valid start.
struct pm_sampling {
  size_t device;
  char uuid[UUID_TEXT_SIZE];
  bool cycle_trigger;
  double peak_dram_gb_per_s;
  struct metrics metrics;
  CUpti_PmSampling_Object *object; // nullptr while disabled
  int64_t interval_ns;
  uint8_t *image;
  size_t image_size;
  size_t decoded, evaluated; // entries of the image
  struct span spans[IMAGE_SAMPLES];
};

// Initializes the driver and the profiler. This is slow, and needs no device yet.
bool pm_sampling_initialize(const char *cupti_path, struct error *error);
bool pm_sampling_attach(struct pm_sampling *sampling, const char *uuid, struct error *error);
void pm_sampling_free(struct pm_sampling *sampling);

// The interval cannot change while enabled: CUPTI accepts a second one and ignores it. Enabling
// empties the image, so all must have been evaluated.
bool pm_sampling_enable(struct pm_sampling *sampling, int64_t interval_ns, struct error *error);
bool pm_sampling_disable(struct pm_sampling *sampling, struct error *error);

// Frees most of the memory until the next enable. Call only while disabled, with all evaluated.
void pm_sampling_drop_image(struct pm_sampling *sampling);

// A burst must be stopped and decoded before the next can start.
bool pm_sampling_start(struct pm_sampling *sampling, struct error *error);
bool pm_sampling_stop(struct pm_sampling *sampling, struct error *error);
// If the hardware buffer overflowed, the burst is `lost`, and the sampler is left disabled.
bool pm_sampling_decode(struct pm_sampling *sampling, bool *lost, struct error *error);

// Passes up to `most` decoded samples to `take`. It also works during a burst, and while sampling
// is disabled, so it need not delay either.
bool pm_sampling_evaluate(struct pm_sampling *sampling, size_t most,
                          bool (*take)(void *context, const struct sample_record *), void *context,
                          struct error *error);

// Returns for how many more samples the image has room.
int64_t pm_sampling_room(const struct pm_sampling *sampling);
// Empties the image, which takes some 70 ms however little it holds. Call only between bursts, with
// all evaluated.
bool pm_sampling_clear_image(struct pm_sampling *sampling, struct error *error);

#endif
