// The collector's own notes come first, and a gap that one of them explains gets no second note.
#include "analyzer/advice/notes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WELL_COVERED 0.95
#define NOTABLE_THROTTLING 0.05 // of the time in which kernels compute

[[gnu::format(printf, 2, 3)]] static bool add(struct notes *notes, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) return false;
  if (ARRAY_PUSH(notes, text)) return true;
  free(text);
  return false;
}

static bool note_throttling(const struct results *results, struct notes *notes) {
  bool made = true;
  for (size_t id = 0; id < results->catalog.gpus.count; id++) {
    const struct gpu *entry = &results->catalog.gpus.items[id];
    const int64_t held_ns[] = {entry->device->power_throttled_ns, entry->device->heat_throttled_ns};
    for (size_t cause = 0; cause < COUNT_OF(held_ns); cause++)
      if (held_ns[cause] > 0 &&
          (double)held_ns[cause] >=
              NOTABLE_THROTTLING *
                  (double)results->time.devices[id][INTERVAL_GPU].parts_ns[PART_KERNELS])
        made &= add(notes,
                    "GPU %zu was %s-throttled for %.3g s, so its kernels ran slower than they can. "
                    "Shares of the SMs' peaks are at the clock that it held.",
                    id, cause ? "heat" : "power", (double)held_ns[cause] / 1e9);
  }
  return made;
}

static bool note_missing_counters(const struct results *results, struct notes *notes) {
  static const char *const names[COUNTER_COUNT] = {[COUNTER_SM_ACTIVE] = "active SMs",
                                                   [COUNTER_WARPS] = "resident warps",
                                                   [COUNTER_ISSUE] = "instruction issue",
                                                   [COUNTER_LANES] = "active lanes",
                                                   [COUNTER_FP32] = "FP32",
                                                   [COUNTER_FP64] = "FP64",
                                                   [COUNTER_TENSOR] = "tensor cores",
                                                   [COUNTER_SFU] = "special functions",
                                                   [COUNTER_INTEGER] = "integer",
                                                   [COUNTER_L1] = "L1",
                                                   [COUNTER_L2] = "L2",
                                                   [COUNTER_DRAM] = "DRAM's share of peak",
                                                   [COUNTER_READ_BYTES] = "DRAM bytes read",
                                                   [COUNTER_WRITE_BYTES] = "DRAM bytes written",
                                                   [COUNTER_CYCLES] = "the SM clock",
                                                   [COUNTER_BLOCKS] = "blocks started",
                                                   [COUNTER_MEMORY_INSTRUCTIONS] =
                                                       "memory instructions",
                                                   [COUNTER_WAVEFRONTS] = "L1 wavefronts",
                                                   [COUNTER_WRITEBACKS] = "L1 write-backs",
                                                   [COUNTER_L2_REQUESTS] = "L2 requests",
                                                   [COUNTER_L2_SECTORS] = "L2 sectors"};
  unsigned missing = results->sampling.missing_counters;
  // Every chip has some of the access counters, so a trace with none is from an older collector.
  unsigned access = (1U << COUNTER_COUNT) - (1U << COUNTER_FIRST_ACCESS);
  if ((missing & access) == access) missing &= ~access;
  char list[COUNTER_COUNT * 24] = "", *end = list;
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (missing >> counter & 1) end = stpcpy(stpcpy(end, *list ? ", " : ""), names[counter]);
  return !*list || add(notes,
                       "These counters could not be sampled on this GPU with this CUPTI, so what "
                       "depends on them is unknown: %s. A newer CUPTI, or --deep, may have them.",
                       list);
}

// The heaviest kernel without a verdict says why it has none.
static bool note_missing_verdicts(const struct results *results, struct notes *notes) {
  const struct kernel *kernel = results->kernels.items, *end = kernel + results->kernels.all_count;
  while (kernel < end && !kernel->verdict.unknown_reason) kernel++;
  double missing = 100 * (1 - results->kernels.sampled_share);
  if (kernel == end) return add(notes, "%.0f%% of kernel time has no sampled verdict.", missing);
  return add(notes,
             "%.0f%% of kernel time has no sampled verdict. For %s, %s. --deep measures a kernel "
             "by replaying it.",
             missing, kernel->function->short_name, kernel->verdict.unknown_reason);
}

static bool note_first_launches(const struct results *results, struct notes *notes) {
  double first_ns = 0;
  for (size_t i = 0; i < results->kernels.all_count; i++) {
    const struct kernel *kernel = &results->kernels.items[i];
    const struct cluster *cluster = leading_cluster(kernel);
    if (cluster && cluster->verdict.basis == BASIS_SAMPLED && cluster->rates.first_launch_only &&
        kernel->stats->traced.launches > 2)
      first_ns += (double)kernel->stats->whole_run.total_ns;
  }
  double share = first_ns / (double)results->totals.whole_run.total_ns;
  return !(share > 1 - WELL_COVERED) ||
         add(notes,
             "%.0f%% of kernel time is in repeated kernels of which only the first launch could be "
             "measured. Later launches may find more of their data in the caches.",
             100 * share);
}

// A library is not its user's to compile.
static bool note_lines(const struct results *results, struct notes *notes) {
  for (size_t i = 0; i < results->catalog.functions.count; i++) {
    const struct function *function = &results->catalog.functions.items[i];
    if (function->stalls.shares.count && !function->library && !function->has_line_information)
      return add(notes, "Some kernels have no source lines. To see where they stall, compile "
                        "them with -lineinfo (nvcc and NVRTC), or lineinfo=True (Numba).");
  }
  return true;
}

static bool offer_replays(const struct results *results, struct notes *notes) {
  const struct kernel *heaviest = nullptr;
  size_t count = 0;
  for (size_t i = 0; i < results->kernels.all_count; i++) {
    if (!results->kernels.items[i].replay_command) continue;
    heaviest = heaviest ?: &results->kernels.items[i];
    count++;
  }
  return !heaviest || !has_mode(results->run, MODE_DEEP) ||
         add(notes,
             "%zu kernel%s ran once, and a first launch is replayed only on request. If it waits "
             "for no other kernel or thread, run: %s",
             count, count == 1 ? "" : "s", heaviest->replay_command);
}

bool notes_make(const struct results *results, struct notes *notes) {
  const struct tables *tables = results->tables;
  *notes = (struct notes){};
  bool made = true, explained[NOTE_TOPIC_COUNT] = {false};
  for (size_t id = 0; id < tables->of[TABLE_NOTES].count; id++) {
    const struct note *note = tables_row(tables, TABLE_NOTES, (int64_t)id);
    explained[note->topic] = true;
    made &= add(notes, "%s", note->text ?: "");
  }
  int64_t untimed = results->totals.traced.untimed_launches;
  notes->complete = results->run->finished && !explained[NOTE_LOST] && !untimed;
  if (!results->run->finished)
    made &=
        add(notes, "The recording was cut short or is still going on. It reaches to about %.1f s.",
            (double)results->run->end_ns / 1e9);
  if (untimed)
    made &=
        add(notes,
            "%" PRId64 " launches have no valid times, as when a program exits before they end. "
            "They are counted, but add no time.",
            untimed);
  if (results->time.early_launches)
    made &=
        add(notes,
            "%" PRId64 " launches start before the call that made them, so the clocks of the GPU "
            "and the host disagree a little. They count in full, but explain no gap before them.",
            results->time.early_launches);
  if (results->run->rank != UNKNOWN)
    made &= add(notes,
                "This is rank %" PRId64 " of %" PRId64 ". For the whole job, name all its traces.",
                results->run->rank, results->run->ranks);
  for (size_t i = 0; i < results->kernels.all_count; i++) {
    const struct kernel *kernel = &results->kernels.items[i];
    if (kernel->stats->held_ns && !is_imported(results->run))
      made &=
          add(notes,
              "Up to %.0f ms of the time of %s may have been spent waiting for a launch that the "
              "collector held. Its median is not affected, and --timeline-only holds nothing.",
              (double)kernel->stats->held_ns / 1e6, kernel->function->short_name);
  }
  if (results->sampling.foreign_bursts)
    made &=
        add(notes,
            "%zu bursts of counter samples were left out, because work that is not in this trace "
            "was using the GPU. Record with the GPU to yourself.",
            results->sampling.foreign_bursts);
  if (results->kernels.sampled_share < WELL_COVERED && !explained[NOTE_COUNTERS] &&
      !results->sampling.foreign_bursts)
    made &= note_missing_verdicts(results, notes);
  bool no_sampling = explained[NOTE_COUNTERS] && !results->sampling.sample_count;
  if (results->kernels.stalls_share < WELL_COVERED && !explained[NOTE_STALLS] && !no_sampling)
    made &=
        add(notes,
            "Stalls were not measured for %.0f%% of kernel time. Counters and stalls cannot be "
            "sampled at once, and counters go first. To get stalls for every kernel, record with "
            "--twice, which runs the program a second time.",
            100 * (1 - results->kernels.stalls_share));
  return made && note_first_launches(results, notes) && note_missing_counters(results, notes) &&
         note_throttling(results, notes) && note_lines(results, notes) &&
         offer_replays(results, notes);
}

void notes_free(struct notes *notes) {
  for (size_t i = 0; i < notes->count; i++) free(notes->items[i]);
  free(notes->items);
}
