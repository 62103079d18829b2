// Turns the keys by which one process refers to stacks and operators into rows of the sites table.
// A frame enters the trace only when a site needs it.
#ifndef COLLECTOR_SESSION_SITE_INGEST_H
#define COLLECTOR_SESSION_SITE_INGEST_H

#include "collector/session/session.h"

// All zeroes is a valid start.
struct site_ingest {
  struct hashmap path_index, frame_index, operator_index, site_index;
  ARRAY(struct source_path) paths;
  ARRAY(struct source_frame) frames;
  ARRAY(struct site) operators; // with only their names and inputs
  // From the ids of graph nodes to sites. When the newer map is full, the older one is dropped.
  struct hashmap newer_nodes, older_nodes;
  size_t newer_node_count;
  struct call_site *calls; // of the latest calls, by correlation id
};

void site_ingest_free(struct site_ingest *sites);

// `function` and `name` are ids in the trace's strings. What cannot be kept is later just unknown.
void site_ingest_frame(struct site_ingest *sites, struct session *session,
                       const struct frame_message *frame, int64_t function, const char *path);
void site_ingest_operator(struct site_ingest *sites, struct session *session, uint64_t key,
                          int64_t name, const char *inputs);
void site_ingest_graph_node(struct site_ingest *sites, struct session *session,
                            const struct graph_node_message *node);

// These return the id of a site, or UNKNOWN. That of a sample ends where the stack enters a
// framework or an import, or else where it enters work of the framework that the analysis knows.
int64_t site_ingest_call(struct site_ingest *sites, struct session *session, struct site_key key,
                         int64_t correlation);
int64_t site_ingest_sample(struct site_ingest *sites, struct session *session, uint64_t stack);
// A GPU operation has the site of its graph node, or else of its call.
int64_t site_ingest_operation(struct site_ingest *sites, uint64_t graph_node, int64_t correlation);

#endif
