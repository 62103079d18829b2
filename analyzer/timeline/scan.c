// Reads the PM samples and then all other records, once each.
#include "analyzer/timeline/scan.h"

#include "analyzer/job/balance.h"
#include "analyzer/sites/site_list.h"
#include "analyzer/sites/site_tally.h"
#include "analyzer/timeline/breakdown.h"
#include "analyzer/timeline/copy_totals.h"
#include "analyzer/timeline/range_totals.h"

struct tallies {
  const struct timeline *timeline;
  struct breakdown *breakdown;
  struct launch_tally *launches;
  struct range_tally ranges;
  struct copy_tally copies;
  struct rank_tally ranks;
  struct site_tally sites;
  struct series_tally *series; // nullptr unless this is for a diff
  struct pm_samples *samples;
};

static bool visit(void *context, const struct event *event, struct error *error) {
  struct tallies *tallies = context;
  if (event->kind == EVENT_PAGE_FAULT) {
    launch_tally_add_page_fault(tallies->launches, event);
    return true;
  }
  if (!range_tally_add(&tallies->ranges, event, breakdown_add(tallies->breakdown, event)))
    return FAIL_MEMORY(error);
  if (event->kind == EVENT_PAUSE) launch_tally_add_pause(tallies->launches, event);
  if (!is_operation(event)) return site_tally_add(&tallies->sites, event) || FAIL_MEMORY(error);
  if (!pm_samples_add_operation(tallies->samples, tallies->timeline->catalog, event, error))
    return false;
  if (event->kind == EVENT_COPY)
    return (copy_tally_add(&tallies->copies, event) && site_tally_add(&tallies->sites, event)) ||
           FAIL_MEMORY(error);
  if (tallies->series) series_tally_add(tallies->series, event);
  return launch_tally_add_kernel(tallies->launches, event, error) &&
         (site_tally_add(&tallies->sites, event) || FAIL_MEMORY(error)) &&
         (!event->inside || !is_primary(tallies->timeline->plan, event->segment) ||
          rank_tally_add(&tallies->ranks, event, working_ns(event)) || FAIL_MEMORY(error));
}

static struct run_totals add_up(const struct timeline *timeline,
                                const struct measurements *measurements) {
  const struct catalog *catalog = timeline->catalog;
  const struct interval *gpus = &measurements->time.summed[INTERVAL_GPU];
  struct run_totals totals = {.span_ns = gpus->span_ns};
  for (size_t id = 0; id < catalog->configs.count; id++) {
    const struct launch_stats *stats = &measurements->launches.selected[id];
    launch_totals_add(&totals.traced, &stats->traced);
    launch_totals_add(&totals.whole_run, &stats->whole_run);
    launch_totals_add(&totals.primary, &stats->primary);
    totals.share_ns += stats->share_ns;
  }
  for (enum part part = 0; part < PART_OUTSIDE; part++) totals.busy_ns += gpus->parts_ns[part];
  const struct capture *capture = timeline->capture;
  if (!capture->is_estimate) return totals;
  // In light mode the span includes the off periods, and busy time is scaled as kernel time is.
  const struct run *run = tables_row(catalog->tables, TABLE_RUN, 0);
  int64_t off_ns = run->end_ns - capture->windows.items->span.start_ns - capture->length_ns;
  totals.span_ns += MAX(off_ns, 0) * (int64_t)catalog->gpus.count;
  if (totals.traced.total_ns)
    totals.busy_ns = llround(fmin((double)totals.busy_ns * (double)totals.whole_run.total_ns /
                                      (double)totals.traced.total_ns,
                                  (double)totals.span_ns));
  return totals;
}

bool scan_measure(const struct timeline *timeline, const struct function_numbers *numbers,
                  struct measurements *measurements, struct error *error) {
  if (!site_list_build(timeline->catalog->tables, &measurements->sites)) return FAIL_MEMORY(error);
  struct tallies tallies = {timeline,
                            breakdown_new(timeline, &measurements->sites, !numbers),
                            launch_tally_new(timeline),
                            .sites = {timeline, &measurements->sites},
                            .series = numbers ? series_tally_new(timeline, *numbers) : nullptr,
                            .samples = &measurements->samples};
  bool done = ((tallies.breakdown && tallies.launches && (tallies.series || !numbers)) ||
               FAIL_MEMORY(error)) &&
              pm_samples_read(timeline, &measurements->samples, error) &&
              events_scan(timeline,
                          SEE_KERNELS | SEE_COPIES | SEE_CALLS | SEE_RANGES | SEE_PAGE_FAULTS |
                              SEE_HOST_SAMPLES,
                          visit, &tallies, &measurements->time.early_launches, error) &&
              launch_tally_finish(tallies.launches, &measurements->launches, error) &&
              ((breakdown_finish(tallies.breakdown, &measurements->time) &&
                range_tally_finish(&tallies.ranges, &measurements->ranges)) ||
               FAIL_MEMORY(error));
  measurements->copies = copy_tally_finish(&tallies.copies);
  measurements->balance = rank_tally_finish(
      &tallies.ranks, timeline->catalog->tables,
      own_ns(
          &measurements->time.job[timeline->plan->phase_count ? INTERVAL_PHASES : INTERVAL_GPU]));
  if (done) {
    pm_samples_finish(&measurements->samples);
    measurements->totals = add_up(timeline, measurements);
    done = site_list_conclude(&measurements->sites, timeline->catalog,
                              measurements->totals.traced.total_ns) ||
           FAIL_MEMORY(error);
    if (numbers)
      measurements->series = series_tally_finish(tallies.series, measurements->launches.selected);
  }
  series_tally_free(tallies.series);
  site_tally_free(&tallies.sites);
  range_tally_free(&tallies.ranges);
  launch_tally_free(tallies.launches);
  breakdown_free(tallies.breakdown);
  return done;
}
