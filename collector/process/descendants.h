// Watches the program's processes through /proc, for those that the socket does not tell of: one
// that uses the GPU without connecting, and one that outlives the program and may yet do so.
#ifndef COLLECTOR_PROCESS_DESCENDANTS_H
#define COLLECTOR_PROCESS_DESCENDANTS_H

#include "collector/session/session.h"

// All zeroes, but for the first two members, is a valid start.
struct descendants {
  const char *socket_name;
  int64_t program_pid;
  struct hashmap states; // of each process on the machine, at the latest scan
  ARRAY(struct unrecorded) unrecorded;
  int64_t next_scan_ns,
      started_ns;  // the second is when one was last seen to start CUDA unconnected
  bool scans_fast; // scans are due every millisecond
};

// Looks for processes that use the GPU unrecorded, if a scan is due. Call it often.
void descendants_watch(struct descendants *descendants, int64_t now_ns);
// A process has connected, and is recorded if it was `accepted`.
void descendants_connected(struct descendants *descendants, int64_t pid, bool accepted);
// Whether any process is left that could still connect.
bool descendants_remain(const struct descendants *descendants);
// Notes each process that went unrecorded, and frees everything.
void descendants_finish(struct descendants *descendants, struct session *session);

#endif
