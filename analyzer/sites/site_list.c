// The arrays of lines and of uses are allocated in full, so that pointers into them stay valid.
#include "analyzer/sites/site_list.h"

#include "schema/base/hashmap.h"
#include "schema/frames.h"

#include <stdlib.h>

// For each frame, the innermost at or outside it that is a line, and that is an own line.
struct innermost {
  const struct frame *line, *own;
  unsigned within; // of the frame and all its callers
};

static struct innermost *find_innermost(const struct tables *tables) {
  struct innermost *found = calloc(tables->of[TABLE_FRAMES].count + 1, sizeof *found);
  for (size_t id = 0; found && id < tables->of[TABLE_FRAMES].count; id++) {
    const struct frame *frame = tables_row(tables, TABLE_FRAMES, (int64_t)id);
    if (frame->caller != UNKNOWN) found[id] = found[frame->caller];
    if (frame->kind != CODE_FRAMEWORK) found[id].line = frame;
    if (frame->kind == CODE_OWN) found[id].own = frame;
    if (frame->kind == CODE_FRAMEWORK)
      found[id].within |= frames_framework_code(tables_string(tables, frame->file),
                                                tables_string(tables, frame->function));
  }
  return found;
}

// Returns the position of a key, which is `*count` if it is new. Returns UNKNOWN when memory runs
// out.
static int64_t place_of(struct hashmap *index, const void *key, size_t size, size_t *count) {
  int64_t at = hashmap_find(index, key, size);
  return at != UNKNOWN                                    ? at
         : hashmap_add(index, key, size, (int64_t)*count) ? (int64_t)(*count)++
                                                          : UNKNOWN;
}

static bool find_line(struct site_list *list, struct hashmap *index, struct innermost at,
                      struct site_entry *site) {
  site->within = at.within;
  if (!at.line) return true;
  const struct frame *own = at.own ?: at.line;
  const int64_t key[] = {at.line->file, at.line->function, at.line->line,
                         own->file,     own->function,     own->line};
  int64_t place = place_of(index, key, sizeof key, &list->all_lines.count);
  if (place != UNKNOWN)
    *(site->line = &list->all_lines.items[place]) =
        (struct host_line){at.line, at.own, .index = UNKNOWN};
  return place != UNKNOWN;
}

static const char *text_or_null(const struct tables *tables, int64_t id) {
  return id == UNKNOWN ? nullptr : tables_string(tables, id);
}

static bool find_use(struct site_list *list, struct hashmap *index, const struct tables *tables,
                     struct site_entry *site) {
  const struct site *row = site->row;
  const int64_t key[] = {site->line ? site->line - list->all_lines.items : UNKNOWN,
                         row->operator_name, row->inputs, row->backward};
  int64_t place = place_of(index, key, sizeof key, &list->all_uses.count);
  if (place != UNKNOWN)
    *(site->use = &list->all_uses.items[place]) =
        (struct operator_use){site->line, text_or_null(tables, row->operator_name),
                              text_or_null(tables, row->inputs), row->backward};
  return place != UNKNOWN;
}

bool site_list_build(const struct tables *tables, struct site_list *list) {
  size_t count = tables->of[TABLE_SITES].count;
  *list = (struct site_list){.line_share = NAN, .shapes_share = NAN};
  if (!count) return true;
  struct hashmap lines = {}, uses = {};
  struct innermost *innermost = find_innermost(tables);
  bool built = innermost && ARRAY_RESERVE(&list->sites, count) &&
               ARRAY_RESERVE(&list->all_lines, count) && ARRAY_RESERVE(&list->all_uses, count);
  for (size_t id = 0; built && id < count; id++) {
    struct site_entry *site = &list->sites.items[list->sites.count++];
    *site = (struct site_entry){tables_row(tables, TABLE_SITES, (int64_t)id)};
    built = (site->row->frame == UNKNOWN ||
             find_line(list, &lines, innermost[site->row->frame], site)) &&
            find_use(list, &uses, tables, site);
  }
  hashmap_clear(&lines);
  hashmap_clear(&uses);
  free(innermost);
  return built;
}

// Every member is a count or a time.
static void add_costs(struct site_costs *sum, const struct site_costs *more) {
  int64_t *sums = (int64_t *)sum;
  for (size_t i = 0; i < sizeof *sum / sizeof *sums; i++)
    sums[i] = saturating_sum(sums[i], ((const int64_t *)more)[i]);
}

static int compare_costs(const struct site_costs *a, const struct site_costs *b) {
  return COMPARE(site_time_ns(b), site_time_ns(a)) ?: COMPARE(b->whole_run_ns, a->whole_run_ns);
}

static int compare_lines(const void *left, const void *right) {
  const struct host_line *a = *(const struct host_line *const *)left,
                         *b = *(const struct host_line *const *)right;
  return compare_costs(&a->costs, &b->costs) ?: COMPARE(a, b);
}

static int compare_uses(const void *left, const void *right) {
  const struct operator_use *a = *(const struct operator_use *const *)left,
                            *b = *(const struct operator_use *const *)right;
  return COMPARE(b->costs.kernel_ns, a->costs.kernel_ns) ?: COMPARE(b->costs.whole_run_ns, a->costs.whole_run_ns) ?: COMPARE(a, b);
}

static bool add_up_sites(struct site_list *list, int64_t kernel_ns) {
  const struct site_entry **heaviest =
      calloc(list->all_lines.count + 1, sizeof(struct site_entry *));
  if (!heaviest) return false;
  double lined_ns = 0, shaped_ns = 0;
  for (const struct site_entry *site = list->sites.items;
       site < list->sites.items + list->sites.count; site++) {
    add_costs(&site->use->costs, &site->costs);
    if (site->row->inferred) site->use->inferred_launches += site->costs.launches;
    if (site->use->inputs) shaped_ns += (double)site->costs.whole_run_ns;
    if (!site->line) continue;
    lined_ns += (double)site->costs.whole_run_ns;
    add_costs(&site->line->costs, &site->costs);
    const struct site_entry **best = &heaviest[site->line - list->all_lines.items];
    if (!*best || compare_costs(&site->costs, &(*best)->costs) < 0)
      site->line->stack = (*best = site)->row->frame;
  }
  free(heaviest);
  list->line_share = lined_ns / (double)kernel_ns,
  list->shapes_share = shaped_ns / (double)kernel_ns;
  return true;
}

static bool rank(struct site_list *list) {
  for (const struct host_line *line = list->all_lines.items;
       line < list->all_lines.items + list->all_lines.count; line++)
    if ((site_time_ns(&line->costs) || line->costs.whole_run_ns || line->costs.syncs ||
         line->costs.allocations) &&
        !ARRAY_PUSH(&list->lines, line))
      return false;
  for (const struct operator_use *use = list->all_uses.items;
       use < list->all_uses.items + list->all_uses.count; use++)
    if (use->name && use->costs.launches && !ARRAY_PUSH(&list->operators, use)) return false;
  array_sort(list->lines.items, list->lines.count, sizeof(struct host_line *), compare_lines);
  array_sort(list->operators.items, list->operators.count, sizeof(struct operator_use *),
             compare_uses);
  for (size_t i = 0; i < list->lines.count; i++)
    list->all_lines.items[list->lines.items[i] - list->all_lines.items].index = (int64_t)i;
  return true;
}

// An operator whose shapes vary has many uses, so those of one line and name are added up first.
static bool find_main_operators(struct site_list *list) {
  struct named {
    const struct operator_use *heaviest;
    int64_t kernel_ns;
  } *names = calloc(list->operators.count + 1, sizeof *names);
  int64_t *most_ns = calloc(list->all_lines.count + 1, sizeof *most_ns), at = 0;
  struct hashmap index = {};
  size_t count = 0;
  bool found = names && most_ns;
  for (size_t i = 0; found && i < list->operators.count; i++) {
    const struct operator_use *use = list->operators.items[i];
    const void *key[] = {use->line, use->name};
    if (!use->line || !(found = (at = place_of(&index, key, sizeof key, &count)) != UNKNOWN))
      continue;
    names[at] =
        (struct named){names[at].heaviest ?: use, names[at].kernel_ns + use->costs.kernel_ns};
    size_t line = (size_t)(use->line - list->all_lines.items);
    if (names[at].kernel_ns > most_ns[line])
      most_ns[line] = names[at].kernel_ns,
      list->all_lines.items[line].main_operator = names[at].heaviest;
  }
  hashmap_clear(&index);
  free(most_ns);
  free(names);
  return found;
}

// The launches of one configuration for one use.
struct share {
  struct operator_use *use;
  struct site_launches of;
};

static int compare_pairs(const void *left, const void *right) {
  const struct share *a = left, *b = right;
  return COMPARE(a->of.config_id, b->of.config_id) ?: COMPARE(a->use, b->use);
}

static int compare_shares(const void *left, const void *right) {
  const struct share *a = left, *b = right;
  return COMPARE(b->of.kernel_ns, a->of.kernel_ns) ?: COMPARE(b->of.whole_run_ns, a->of.whole_run_ns) ?: compare_pairs(a, b);
}

// Returns how many shares are left once those of the same configuration and use are joined.
static size_t join_shares(struct share *shares, size_t count) {
  size_t kept = 0;
  array_sort(shares, count, sizeof *shares, compare_pairs);
  for (size_t i = 0; i < count; i++) {
    if (!kept || compare_pairs(&shares[kept - 1], &shares[i])) {
      shares[kept++] = shares[i];
      continue;
    }
    struct site_launches *sum = &shares[kept - 1].of;
    sum->launches += shares[i].of.launches, sum->kernel_ns += shares[i].of.kernel_ns,
        sum->whole_run_ns += shares[i].of.whole_run_ns;
  }
  return kept;
}

// A configuration that runs in the primary interval is described by its launches there.
static bool find_uses_of_configs(struct site_list *list, size_t config_count) {
  struct share *shares = calloc(list->launches.count + 1, sizeof *shares);
  struct site_launches *totals = calloc(config_count + 1, sizeof *totals);
  bool found = shares && totals &&
               (list->uses_of_config = calloc(config_count + 1, sizeof *list->uses_of_config));
  size_t count = 0;
  for (size_t i = 0; found && i < list->launches.count; i++) {
    const struct site_launches *launches = &list->launches.items[i];
    if (launches->site == UNKNOWN) continue;
    shares[count++] = (struct share){list->sites.items[launches->site].use, *launches};
    totals[launches->config_id].kernel_ns += launches->kernel_ns;
    totals[launches->config_id].whole_run_ns += launches->whole_run_ns;
  }
  count = join_shares(shares, count);
  array_sort(shares, count, sizeof *shares, compare_shares);
  for (size_t i = 0; i < count; i++) {
    const struct site_launches *of = &shares[i].of, *total = &totals[of->config_id];
    struct kernel_uses *uses = &list->uses_of_config[of->config_id];
    if ((total->kernel_ns && !of->kernel_ns) || (!shares[i].use->line && !shares[i].use->name) ||
        uses->count++ >= LISTED_USES)
      continue;
    uses->top[uses->count - 1].use = shares[i].use;
    uses->top[uses->count - 1].share = total->kernel_ns
                                           ? (double)of->kernel_ns / (double)total->kernel_ns
                                           : (double)of->whole_run_ns / (double)total->whole_run_ns;
  }
  free(totals);
  free(shares);
  return found;
}

bool site_list_conclude(struct site_list *list, const struct catalog *catalog, int64_t kernel_ns) {
  return !list->sites.count ||
         (add_up_sites(list, kernel_ns) && rank(list) && find_main_operators(list) &&
          find_uses_of_configs(list, catalog->configs.count));
}

void site_list_free(struct site_list *list) {
  free(list->sites.items);
  free(list->all_lines.items);
  free(list->all_uses.items);
  free(list->lines.items);
  free(list->operators.items);
  free(list->launches.items);
  free(list->uses_of_config);
}
