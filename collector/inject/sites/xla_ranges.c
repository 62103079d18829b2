// A payload is a C++ object whose layout varies. But its strings are all ones that we registered,
// and their order is fixed, so they are picked out by their addresses.
#include "collector/inject/sites/xla_ranges.h"

#include "collector/inject/sites/xla_text.h"
#include "collector/inject/stacks/foreign_memory.h"

enum { DEEPEST_NESTING = 32, MOST_PAYLOAD_WORDS = 64 };
// The order of an instruction's strings. A module's last string has the frames that all share.
enum { HLO, LOCATIONS, CALLED_HLO };

static thread_local struct {
  size_t depth;
  struct open_range {
    uint64_t module_stack;
    struct site_key site;
  } open[DEEPEST_NESTING];
} thread;

void xla_ranges_register(struct xla_ranges *ranges, const char *text) {
  pthread_mutex_lock(&ranges->lock);
  hashmap_add(&ranges->registered, &text, sizeof text, true);
  pthread_mutex_unlock(&ranges->lock);
}

static struct site_key read_payload(struct xla_ranges *ranges, const char *title,
                                    const void *payload, size_t size, bool is_module,
                                    uint64_t module_stack) {
  const char *words[MOST_PAYLOAD_WORDS];
  size_t word_count = MIN(size / sizeof *words, COUNT_OF(words)), count = 0;
  if (!safe_read(words, payload, word_count * sizeof *words)) word_count = 0;
  for (size_t i = 0; i < word_count; i++)
    if (hashmap_find(&ranges->registered, &words[i], sizeof *words) != UNKNOWN)
      words[count++] = words[i];
  if (is_module)
    return (struct site_key){count && *words[count - 1] == '\n'
                                 ? xla_text_stack(ranges->described, 0, words[count - 1], "")
                                 : 0};
  if (count <= CALLED_HLO) return (struct site_key){};
  uint64_t stack = xla_text_stack(ranges->described, module_stack, words[LOCATIONS], words[HLO]);
  return (struct site_key){stack, xla_text_operator(ranges->described, title, words[CALLED_HLO]),
                           .backward = strstr(title, "transpose(jvp") ||
                                       strstr(words[HLO], "transpose(jvp")};
}

static struct open_range innermost(void) {
  return thread.depth ? thread.open[MIN(thread.depth, DEEPEST_NESTING) - 1] : (struct open_range){};
}

void xla_ranges_push(struct xla_ranges *ranges, const char *title, const void *payload,
                     size_t size) {
  struct open_range range = innermost();
  if (title && payload) {
    bool is_module = !strncmp(title, "XlaModule", strlen("XlaModule"));
    uint64_t key[] = {(uintptr_t)title, is_module ? 0 : range.module_stack};
    pthread_mutex_lock(&ranges->lock);
    int64_t at = hashmap_find(&ranges->index, key, sizeof key);
    range.site = at == UNKNOWN ? read_payload(ranges, title, payload, size, is_module, key[1])
                               : ranges->sites.items[at];
    if (at == UNKNOWN && ARRAY_PUSH(&ranges->sites, range.site))
      hashmap_add(&ranges->index, key, sizeof key, (int64_t)ranges->sites.count - 1);
    pthread_mutex_unlock(&ranges->lock);
    if (is_module) range = (struct open_range){range.site.stack};
  }
  if (thread.depth++ < DEEPEST_NESTING) thread.open[thread.depth - 1] = range;
}

void xla_ranges_pop(void) { thread.depth -= thread.depth > 0; }

struct site_key xla_ranges_site(void) { return innermost().site; }
