// The thresholds behind a kernel's verdict. Shares are 0 to 1, and a point is 0.01 of a share.
// docs/internals.md describes the rules that use them.
#ifndef ANALYZER_KERNELS_THRESHOLDS_H
#define ANALYZER_KERNELS_THRESHOLDS_H

#include "analyzer/model/kernel.h"

// A resource at this share of its peak is the kernel's limit. Tuned kernels reach 70 to 95%, and
// from 60%, removing every wait would gain less than 1.7 times.
#define NEAR_PEAK 0.60

// A verdict is a near tie if a change of this much in a share would alter it. This is about twice
// the mean error of a sampled share, so it also serves as the general tolerance for noise.
#define NEAR_TIE 0.05

// Instruction issue is always at least as busy as any pipe. So it is named in place of a pipe that
// is near its peak only if its share of peak is higher by this much.
#define ISSUE_LEAD 0.10

// A kernel is underfilled if the SMs are idle for this share of its time. Less idling than that is
// explained by a short kernel's start and end.
#define UNDERFILLED_IDLE 0.30

// The nanoseconds that a launch spends filling and draining the SMs, which do not count as idle
// time. A replayed launch may also take this much longer than a normal one.
#define RAMP_NS 3000.0

// The fixed cost of a launch, in nanoseconds, which no change to the kernel saves.
#define LAUNCH_NS 2000.0

// The exponent of smooth_maximum for the time of a kernel's arithmetic against that of its traffic.
#define BUDGETS_SHARPNESS 3.0

// If this share of a kernel's stalls are on global memory, an arithmetic pipe is not its limit.
// That permits a latency verdict on a chip that cannot sample every pipe.
#define MOSTLY_MEMORY_WAITS 0.50

// If managed memory is being faulted in for this share of a kernel's time, the counters describe
// the paging and not the kernel.
#define PAGING 0.30

// Rates are not used if unmixing may have put their shares of peak off by more than this, because
// no verdict is better than a wrong one.
#define MAX_UNCERTAINTY 0.15

// PM samples that saw this share of a launch's slices are taken to describe all of it. With less,
// they may have missed a part that behaves differently.
#define ENOUGH_SLICES 0.75

// Two amounts of work count as the same if they differ by at most this share. It is used to check
// that a part of a launch is typical of it, and that a slow cluster repeats a fast one's work.
#define SAME_WORK 0.20

// A kernel gets an overall verdict or rates only if clusters with this share of its time have them,
// so that a minority of its launches cannot speak for it.
#define ENOUGH_TIME 0.50

// A replay describes the clusters whose duration is within this factor of its own, which allows for
// different caches and clocks.
#define REPLAY_DURATION_RATIO 1.3

// If a replay's share of DRAM's peak exceeds the sampled one by this much, which is twice the
// largest error of a usable sample, the replay found other data in the caches.
#define OTHER_CACHE_STATE (2 * MAX_UNCERTAINTY)

// Durations that differ by more than this factor are taken to be different work. The passes of a
// sort differ by little more than that.
#define GAP_RATIO 1.15

// A kernel that overlaps others for this share of its time counts as concurrent. It shares the GPU
// with them, so its own shares of peak understate what it needs.
#define CONCURRENT 0.50

// Concurrent kernels can get a verdict as a group only if the kernel runs for this share of the
// time of its samples. Otherwise those samples mostly describe what ran before and after it.
#define ENOUGH_PRESENCE 0.60

// If a group of concurrent kernels exhausts a resource, a kernel gets the group's verdict only if
// it accounts for this share of the use. A light user of the resource is not limited by it.
#define MIN_PART_OF_GROUP (1 / 3.0)

// The largest factor by which concurrent kernels are taken to slow a cluster's median launch,
// relative to its fastest. A launch that is faster still must have done less work.
#define MAX_CONCURRENT_SLOWDOWN 2.0

// A concurrent kernel with under this share of the warps that it could have alone is being
// displaced by the others, provided that they keep the GPU busy. Filling this share of all warp
// slots counts as busy.
#define ENOUGH_WARPS 0.75

// The share of memory traffic, or of shared memory's cycles, that must be wasted to be named.
#define NOTABLE_WASTE 0.25

// The share of all stalls at which a stall reason counts as the cause.
#define DOMINANT_STALL_SHARE 0.40

static inline bool is_concurrent(const struct launch_stats *stats) {
  return stats->overlapped >= CONCURRENT;
}

#endif
