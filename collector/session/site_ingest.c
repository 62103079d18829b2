// A key that has not been described, because a message was dropped, leaves that part of a site
// unknown.
#include "collector/session/site_ingest.h"

#include <stdlib.h>
#include <string.h>

#define IMPORT_PATH "<frozen importlib"
enum { MAX_FRAMES = 1 << 20, MAX_NODES = 1 << 19, MAX_DEPTH = 1024, KEPT_CALLS = 1 << 20 };
// A value in `frame_index` is twice a position, plus 1 if that is among the session's native
// frames.
enum { IS_NATIVE = 1 };

struct source_path {
  char *text; // the short one
  enum code_kind kind;
};

struct source_frame {
  int64_t caller, path, function, line;
  int64_t row; // in the frames table, or UNKNOWN until a site needs it
};

// The site is stored plus 1, so that zeroes are an empty entry.
struct call_site {
  uint32_t correlation, site;
};

void site_ingest_free(struct site_ingest *sites) {
  for (size_t i = 0; i < sites->paths.count; i++) free(sites->paths.items[i].text);
  free(sites->paths.items);
  free(sites->frames.items);
  free(sites->operators.items);
  free(sites->calls);
  hashmap_clear(&sites->path_index);
  hashmap_clear(&sites->frame_index);
  hashmap_clear(&sites->operator_index);
  hashmap_clear(&sites->site_index);
  hashmap_clear(&sites->newer_nodes);
  hashmap_clear(&sites->older_nodes);
}

static int64_t find(const struct hashmap *map, uint64_t key) {
  return key ? hashmap_find(map, &key, sizeof key) : UNKNOWN;
}

// Returns the position of a frame of this kind, or UNKNOWN.
static int64_t find_frame(const struct site_ingest *sites, uint64_t key, bool is_native) {
  int64_t value = find(&sites->frame_index, key);
  return value != UNKNOWN && (value & IS_NATIVE) == is_native ? value / 2 : UNKNOWN;
}

static int64_t find_path(struct site_ingest *sites, const char *path, const char *folder) {
  int64_t at = hashmap_find(&sites->path_index, path, strlen(path));
  if (at != UNKNOWN) return at;
  struct short_path shortened = frames_shorten(path, folder);
  struct source_path entry = {strdup(shortened.text), shortened.kind};
  if (!entry.text || !ARRAY_PUSH(&sites->paths, entry)) return free(entry.text), UNKNOWN;
  hashmap_add(&sites->path_index, path, strlen(path), at = (int64_t)sites->paths.count - 1);
  return at;
}

void site_ingest_frame(struct site_ingest *sites, struct session *session,
                       const struct frame_message *frame, int64_t function, const char *path) {
  if (find(&sites->frame_index, frame->key) != UNKNOWN || sites->frames.count == MAX_FRAMES) return;
  bool is_native = frame->function == UNKNOWN;
  int64_t caller = find_frame(sites, frame->caller, is_native), at = UNKNOWN;
  if (is_native) {
    at = native_frames_add(&session->native, caller, path, (uint64_t)frame->line);
  } else {
    struct source_frame entry = {caller, find_path(sites, path, session->folder), function,
                                 frame->line, UNKNOWN};
    if (entry.path != UNKNOWN && ARRAY_PUSH(&sites->frames, entry))
      at = (int64_t)sites->frames.count - 1;
  }
  if (at != UNKNOWN)
    hashmap_add(&sites->frame_index, &frame->key, sizeof frame->key, 2 * at + is_native);
}

void site_ingest_operator(struct site_ingest *sites, struct session *session, uint64_t key,
                          int64_t name, const char *inputs) {
  if (find(&sites->operator_index, key) == UNKNOWN &&
      ARRAY_PUSH(
          &sites->operators,
          (struct site){UNKNOWN, name, *inputs ? writer_string(session->writer, inputs) : UNKNOWN}))
    hashmap_add(&sites->operator_index, &key, sizeof key, (int64_t)sites->operators.count - 1);
}

// Adds the frame, and those of its callers that the trace lacks.
static int64_t row_of(struct site_ingest *sites, struct writer *writer, int64_t at) {
  struct source_frame *frames = sites->frames.items, *missing[MAX_DEPTH];
  size_t count = 0;
  for (; at != UNKNOWN && frames[at].row == UNKNOWN && count < MAX_DEPTH; at = frames[at].caller)
    missing[count++] = &frames[at];
  int64_t row = at == UNKNOWN ? UNKNOWN : frames[at].row;
  while (count--) {
    const struct source_path *path = &sites->paths.items[missing[count]->path];
    row = missing[count]->row = frames_add(writer, row, (struct short_path){path->text, path->kind},
                                           missing[count]->function, missing[count]->line);
  }
  return row;
}

static int64_t site_of(struct site_ingest *sites, struct session *session, struct site_key key) {
  int64_t id =
      key.stack || key.operator_key ? hashmap_find(&sites->site_index, &key, sizeof key) : UNKNOWN;
  if (id != UNKNOWN) return id;
  int64_t at = find(&sites->operator_index, key.operator_key),
          native = find_frame(sites, key.stack, true);
  struct site site =
      at == UNKNOWN ? (struct site){UNKNOWN, UNKNOWN, UNKNOWN} : sites->operators.items[at];
  site.frame = row_of(sites, session->writer, find_frame(sites, key.stack, false));
  site.inferred = key.inferred != 0, site.backward = key.backward != 0;
  if (site.frame == UNKNOWN && native == UNKNOWN && at == UNKNOWN) return UNKNOWN;
  id = native == UNKNOWN ? writer_intern(session->writer, TABLE_SITES, &site, sizeof site)
                         : writer_append(session->writer, TABLE_SITES, &site);
  if (id == UNKNOWN) return id;
  if (native != UNKNOWN) native_frames_assign(&session->native, id, native);
  hashmap_add(&sites->site_index, &key, sizeof key, id);
  return id;
}

static void set_node(struct site_ingest *sites, uint64_t node, int64_t site) {
  if (++sites->newer_node_count > MAX_NODES) {
    hashmap_clear(&sites->older_nodes);
    sites->older_nodes = sites->newer_nodes;
    sites->newer_nodes = (struct hashmap){}, sites->newer_node_count = 1;
  }
  hashmap_remove(&sites->newer_nodes, &node, sizeof node);
  hashmap_add(&sites->newer_nodes, &node, sizeof node, site);
}

static int64_t site_of_node(struct site_ingest *sites, uint64_t node) {
  int64_t site = find(&sites->newer_nodes, node);
  if (site == UNKNOWN && (site = find(&sites->older_nodes, node)) != UNKNOWN)
    set_node(sites, node, site);
  return site;
}

void site_ingest_graph_node(struct site_ingest *sites, struct session *session,
                            const struct graph_node_message *node) {
  set_node(sites, node->node,
           node->original ? site_of_node(sites, node->original)
                          : site_of(sites, session, node->site));
}

int64_t site_ingest_call(struct site_ingest *sites, struct session *session, struct site_key key,
                         int64_t correlation) {
  int64_t site = site_of(sites, session, key);
  if (site != UNKNOWN &&
      (sites->calls || (sites->calls = calloc(KEPT_CALLS, sizeof *sites->calls))))
    sites->calls[(uint64_t)correlation % KEPT_CALLS] =
        (struct call_site){(uint32_t)correlation, (uint32_t)site + 1};
  return site;
}

static bool is_in_framework(const struct site_ingest *sites, int64_t frame) {
  return frame != UNKNOWN &&
         sites->paths.items[sites->frames.items[frame].path].kind == CODE_FRAMEWORK;
}

static bool is_known_work(const struct site_ingest *sites, struct session *session, int64_t at) {
  const struct source_frame *frame = &sites->frames.items[at];
  return frame->function != UNKNOWN &&
         frames_framework_code(sites->paths.items[frame->path].text,
                               tables_string(writer_tables(session->writer), frame->function)) &
             WITHIN_KNOWN_WORK;
}

int64_t site_ingest_sample(struct site_ingest *sites, struct session *session, uint64_t stack) {
  int64_t at = find_frame(sites, stack, false);
  for (int64_t frame = at, depth = 0; frame != UNKNOWN && depth < MAX_DEPTH;
       frame = sites->frames.items[frame].caller, depth++)
    if (!strncmp(sites->paths.items[sites->frames.items[frame].path].text, IMPORT_PATH,
                 strlen(IMPORT_PATH)))
      at = frame;
  int64_t known_work = UNKNOWN;
  for (int64_t frame = at; is_in_framework(sites, frame); frame = sites->frames.items[frame].caller)
    if (is_known_work(sites, session, at = frame)) known_work = frame;
  struct site site = {row_of(sites, session->writer, known_work == UNKNOWN ? at : known_work),
                      UNKNOWN, UNKNOWN};
  return site.frame == UNKNOWN ? UNKNOWN
                               : writer_intern(session->writer, TABLE_SITES, &site, sizeof site);
}

int64_t site_ingest_operation(struct site_ingest *sites, uint64_t graph_node, int64_t correlation) {
  int64_t site = site_of_node(sites, graph_node);
  if (site != UNKNOWN || !sites->calls) return site;
  struct call_site call = sites->calls[(uint64_t)correlation % KEPT_CALLS];
  return call.correlation == (uint32_t)correlation ? (int64_t)call.site - 1 : UNKNOWN;
}
