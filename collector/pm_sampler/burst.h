// The length of a burst of PM sampling, which the sampler process and the scheduler both rely on.
#ifndef COLLECTOR_PM_SAMPLER_BURST_H
#define COLLECTOR_PM_SAMPLER_BURST_H

// The most samples in a burst. Each takes about 100 KB until it is evaluated.
enum { BURST_SAMPLES = 1500 };

#endif
