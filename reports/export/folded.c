// Tools add up the lines that have the same stack, so the same one may be written twice.
#include "reports/export/folded.h"

#include "reports/site_text.h"
#include "schema/base/escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STACK_FRAMES = 1024, NAME_BYTES = sizeof(struct site_text) };
#define NO_STACK "[no stack];"

// The format has no escapes, so a semicolon inside a name becomes a comma.
static void print_name(FILE *out, const char *name) {
  char text[NAME_BYTES + 1];
  snprintf(text, sizeof text, "%.*s", escape_fit(name, NAME_BYTES), name);
  for (char *at = text; (at = strchr(at, ';'));) *at = ',';
  escape_print(out, text, "", "");
}

static void print_stack(FILE *out, const struct tables *tables, const struct site_entry *site) {
  const struct frame *frames[MAX_STACK_FRAMES];
  size_t count = 0;
  for (int64_t id = site->row->frame; id != UNKNOWN && count < MAX_STACK_FRAMES;
       id = frames[count++]->caller)
    frames[count] = tables_row(tables, TABLE_FRAMES, id);
  if (!count) fputs(NO_STACK, out);
  while (count--) {
    const struct frame *frame = frames[count];
    if (frame->line != UNKNOWN)
      print_name(out, tables_string(tables, frame->function)), fputs(" (", out);
    print_name(out, site_text_frame(tables, frame, false).text);
    fputs(frame->line == UNKNOWN ? ";" : ");", out);
  }
  if (site->row->backward) fputs("[backward];", out);
  if (site->use->name) print_name(out, site_text_operator(site->use).text), fputc(';', out);
}

// `site` is nullptr for time that has none.
static void print_line(FILE *out, const struct results *results, const struct site_entry *site,
                       const char *leaf, int64_t time_ns) {
  if (time_ns <= 0) return;
  if (site)
    print_stack(out, results->tables, site);
  else
    fputs(NO_STACK, out);
  print_name(out, leaf);
  fprintf(out, " %" PRId64 "\n", time_ns);
}

bool folded_write(FILE *out, const struct results *results) {
  const struct site_list *sites = &results->sites;
  const struct catalog *catalog = &results->catalog;
  int64_t *placed_ns = calloc(catalog->configs.count + 1, sizeof *placed_ns);
  if (!placed_ns) return false;
  for (size_t i = 0; i < sites->launches.count; i++) {
    const struct site_launches *launches = &sites->launches.items[i];
    print_line(out, results, &sites->sites.items[launches->site],
               catalog->configs.items[launches->config_id].function->short_name,
               launches->kernel_ns);
    placed_ns[launches->config_id] += launches->kernel_ns;
  }
  for (size_t id = 0; id < catalog->configs.count; id++)
    print_line(out, results, nullptr, catalog->configs.items[id].function->short_name,
               results->launch_stats[id].primary.total_ns - placed_ns[id]);
  free(placed_ns);
  const int64_t *parts_ns = primary_interval(results)->parts_ns;
  int64_t copy_ns = parts_ns[PART_COPIES], gpu_idle_ns = idle_ns(parts_ns);
  for (size_t id = 0; id < sites->sites.count; id++) {
    const struct site_entry *site = &sites->sites.items[id];
    print_line(out, results, site, "[copies]", site->costs.copy_ns);
    print_line(out, results, site, "[GPU idle]", idle_ns(site->costs.idle_ns));
    copy_ns = MAX(copy_ns - site->costs.copy_ns, 0), gpu_idle_ns -= idle_ns(site->costs.idle_ns);
  }
  print_line(out, results, nullptr, "[copies]", copy_ns);
  print_line(out, results, nullptr, "[GPU idle]", gpu_idle_ns);
  return true;
}
