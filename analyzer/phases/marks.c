// A mark is a range that repeats and lies in no other such range. Ranges that take turns, such as
// "forward" and "backward", are parts of a step, unless one of them is called a step.
#include "analyzer/phases/marks.h"

#include "analyzer/phases/block.h"
#include "schema/base/hashmap.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_NAME_BYTES = 120, MAX_NAMES = 1 << 12 };

struct name {
  char text[MAX_NAME_BYTES + 1];
  bool says_step, numbered;
  int64_t count;
  int64_t outermost, follows_itself; // of those that lie in no other mark
  int64_t cycles; // how often it follows itself with another number that has come before
  int16_t chosen;
};

struct survey {
  const struct tables *tables;
  struct marks *marks;
  ARRAY(struct name) names;
  struct hashmap name_of_text;
  bool *seen; // by string
  int64_t latest_string;
};

static bool has_word(const char *text, const char *word) {
  size_t length = strlen(word);
  for (const char *at = text; (at = strcasestr(at, word)); at++)
    if ((at == text || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at)) &&
        !islower((unsigned char)at[length]))
      return true;
  return false;
}

// vLLM marks each of its steps with a range whose name starts with "execute".
static bool says_step(const char *text) {
  return !strcasestr(text, "optim") && (has_word(text, "step") || has_word(text, "iteration") ||
                                        has_word(text, "iter") || has_word(text, "execute"));
}

// Libraries and frameworks open ranges of their own, as for each operator, and an epoch is many
// steps.
static bool is_the_programs_own(const char *text) {
  static const char *const prefixes[] = {"autograd::", "nccl", "cublas", "cudnn",
                                         "Optimizer.", "Xla",  "Thunk:", "enumerate(DataLoader)"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (!strncmp(text, prefixes[i], strlen(prefixes[i]))) return false;
  bool is_operator = strstr(text, "::") && !isupper((unsigned char)*text);
  return says_step(text) || (!is_operator && (!has_word(text, "epoch") || has_word(text, "batch")));
}

// Each number becomes N, and one at the end is dropped: "step 7" and "step" are the same mark.
static struct name name_of(const char *text) {
  struct name name = {.says_step = says_step(text)};
  size_t length = 0, without_number = 0;
  for (; *text && length < MAX_NAME_BYTES; text++) {
    if (!isdigit((unsigned char)*text)) {
      name.text[length++] = *text;
      if (!strchr(" #_-:=", *text)) without_number = length;
    } else if (!isdigit((unsigned char)text[1])) {
      name.text[length++] = 'N';
      name.numbered = true;
    }
  }
  if (name.numbered && without_number) name.text[without_number] = 0;
  return name;
}

static bool add_name(struct survey *survey, int64_t string) {
  const char *text = tables_string(survey->tables, string);
  survey->seen[string] = true;
  if (!is_the_programs_own(text)) return true;
  struct name name = name_of(text);
  int64_t at = hashmap_find(&survey->name_of_text, name.text, strlen(name.text) + 1);
  if (at == UNKNOWN && survey->names.count == MAX_NAMES) return true;
  if (at == UNKNOWN && (!hashmap_add(&survey->name_of_text, name.text, strlen(name.text) + 1,
                                     at = (int64_t)survey->names.count) ||
                        !ARRAY_PUSH(&survey->names, name)))
    return false;
  survey->marks->name_of_string[string] = (int16_t)at;
  return true;
}

static bool count_range(void *context, enum record_kind, const void *record, struct error *error) {
  struct survey *survey = context;
  const struct range_record *range = record;
  if (!survey->marks->uses_device[range->process]) return true;
  if (!survey->seen[range->name] && !add_name(survey, range->name)) return FAIL_MEMORY(error);
  int name = survey->marks->name_of_string[range->name];
  if (name != NO_MARK) survey->names.items[name].count++;
  return true;
}

int marks_next(struct marks *marks, const struct range_record *range) {
  int name = marks->uses_device[range->process] ? marks->name_of_string[range->name] : NO_MARK;
  const struct range_record *current = &marks->current;
  // Steps that several threads run at once may lie inside each other by chance.
  if (name == NO_MARK ||
      (range->start_ns < current->end_ns && range->end_ns <= current->end_ns &&
       (name != marks->name_of_string[current->name] ||
        (range->thread == current->thread && range->process == current->process))))
    return NO_MARK;
  marks->current = *range;
  return name;
}

// A number that has come before may name a part of each step, as "layer 3" does.
static bool count_outermost(void *context, enum record_kind, const void *record, struct error *) {
  struct survey *survey = context;
  const struct range_record *range = record;
  int at = marks_next(survey->marks, range);
  if (at == NO_MARK) return true;
  struct name *name = &survey->names.items[at];
  name->outermost++;
  bool follows = survey->latest_string != UNKNOWN &&
                 survey->marks->name_of_string[survey->latest_string] == at;
  name->follows_itself += follows;
  name->cycles += follows && range->name != survey->latest_string && survey->seen[range->name];
  survey->seen[range->name] = true;
  survey->latest_string = range->name;
  return true;
}

// Keeps only the names whose `chosen` is not NO_MARK, and gives them that number.
static void keep_chosen(struct survey *survey) {
  int16_t *name_of_string = survey->marks->name_of_string;
  for (size_t id = 0; id < survey->tables->of[TABLE_STRINGS].count; id++) {
    if (name_of_string[id] != NO_MARK)
      name_of_string[id] = survey->names.items[name_of_string[id]].chosen;
    survey->seen[id] = false;
  }
  survey->marks->current = (struct range_record){};
}

// A range that occurs once is a step only if it says so and has a number, like ProfilerStep#7.
static bool may_mark(const struct name *name, int64_t count) {
  return count > 1 || (count && name->says_step && name->numbered);
}

static bool keep_repeated(struct survey *survey) {
  bool any = false;
  for (struct name *name = survey->names.items; name < survey->names.items + survey->names.count;
       name++) {
    bool kept = may_mark(name, name->count);
    name->chosen = (int16_t)(kept ? name - survey->names.items : NO_MARK);
    any |= kept;
  }
  keep_chosen(survey);
  return any;
}

static bool keep_steps(struct survey *survey, struct segmentation *segmentation) {
  const struct name *usual = survey->names.items, *end = usual + survey->names.count;
  bool any_says_step = false;
  int64_t outermost = 0;
  for (const struct name *name = usual; name < end; name++) {
    if (name->outermost > usual->outermost) usual = name;
    any_says_step |= name->says_step && name->outermost;
    outermost += name->outermost;
  }
  bool numbers_parts = usual->outermost == outermost || has_word(usual->text, "layer") ||
                       has_word(usual->text, "block") || has_word(usual->text, "stage");
  int64_t repeats = usual->follows_itself - (numbers_parts ? usual->cycles : 0);
  bool are_parts = !any_says_step && 2 * repeats < usual->outermost - 1;
  for (struct name *name = survey->names.items; name < end; name++) {
    name->chosen = NO_MARK;
    if (!may_mark(name, name->outermost) || are_parts) continue;
    char *text = strdup(name->text);
    name->chosen = (int16_t)segmentation->mark_names.count;
    if (text && ARRAY_PUSH(&segmentation->mark_names, text)) continue;
    free(text);
    return false;
  }
  keep_chosen(survey);
  return true;
}

bool marks_choose(const struct timeline *timeline, const bool *uses_device,
                  struct segmentation *segmentation, struct marks *marks, struct error *error) {
  const struct tables *tables = timeline->catalog->tables;
  size_t strings = tables->of[TABLE_STRINGS].count;
  *marks = (struct marks){calloc(strings + 1, sizeof *marks->name_of_string), uses_device};
  struct survey survey = {tables, marks, .seen = calloc(strings + 1, sizeof(bool)),
                          .latest_string = UNKNOWN};
  bool done = (marks->name_of_string && survey.seen) || FAIL_MEMORY(error), any = false;
  for (size_t id = 0; done && id < strings; id++) marks->name_of_string[id] = NO_MARK;
  done = done && reader_scan(timeline->reader, SEE_RANGES, count_range, &survey, error);
  if (done) any = keep_repeated(&survey);
  done = done &&
         (!any || (reader_scan(timeline->reader, SEE_RANGES, count_outermost, &survey, error) &&
                   (keep_steps(&survey, segmentation) || FAIL_MEMORY(error))));
  hashmap_clear(&survey.name_of_text);
  free(survey.names.items);
  free(survey.seen);
  return done;
}
