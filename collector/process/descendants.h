// Scans /proc for descendants of the program that have not connected: those that use the GPU
// unrecorded, and those that outlive the program and may still start CUDA.
#ifndef COLLECTOR_PROCESS_DESCENDANTS_H
#define COLLECTOR_PROCESS_DESCENDANTS_H

#include "schema/base/array.h"
#include "schema/base/hashmap.h"

// All zeroes, but for the first two members, is a valid start.
struct descendants {
  const char *socket_name;
  int64_t program_pid;
  struct hashmap states; // of each process on the machine, as of the latest scan
  ARRAY(struct unrecorded) unrecorded;
  int64_t next_scan_ns;
  int64_t started_ns; // when an unconnected process was last seen to start CUDA
  bool scans_fast;    // scans are due every millisecond
};

// Looks for processes that use the GPU unrecorded, if a scan is due. Call it often.
void descendants_watch(struct descendants *descendants, int64_t now_ns);
// A process has connected, and is recorded if it was `accepted`.
void descendants_connected(struct descendants *descendants, int64_t pid, bool accepted);
// True if any process is left that could still connect.
bool descendants_remain(const struct descendants *descendants);
// Visits each process that went unrecorded, and frees everything.
typedef void unrecorded_visitor(void *context, const char *name, int64_t pid, const char *cause);
void descendants_finish(struct descendants *descendants, unrecorded_visitor *visit, void *context);

#endif
