// Classifies a call by substrings of its name, which covers the runtime, driver and HIP spellings
// and their version suffixes alike. The first match in the table decides.
#include "analyzer/import/api_roles.h"

#include "schema/base/array.h"

#include <string.h>

enum call_role api_role_of(const char *name) {
  static const struct {
    const char *part;
    enum call_role role;
  } parts[] = {{"HostFunc", CALL_OTHER},        {"Node", CALL_OTHER},
               {"Granularity", CALL_OTHER},     {"Launch", CALL_LAUNCH},
               {"Memcpy", CALL_COPY},           {"Memset", CALL_COPY},
               {"MemPrefetch", CALL_COPY},      {"Synchronize", CALL_SYNC},
               {"Malloc", CALL_ALLOCATE},       {"Free", CALL_ALLOCATE},
               {"MemAlloc", CALL_ALLOCATE},     {"HostAlloc", CALL_ALLOCATE},
               {"HostRegister", CALL_ALLOCATE}, {"HostUnregister", CALL_ALLOCATE},
               {"MemCreate", CALL_ALLOCATE},    {"MemRelease", CALL_ALLOCATE},
               {"MemMap", CALL_ALLOCATE},       {"MemUnmap", CALL_ALLOCATE},
               {"MemSetAccess", CALL_ALLOCATE}, {"ModuleLoad", CALL_LOAD},
               {"LibraryLoad", CALL_LOAD},      {"GraphInstantiate", CALL_LOAD},
               {"GraphUpload", CALL_LOAD},      {"cuLink", CALL_LOAD},
               {"CtxCreate", CALL_CONTEXT},     {"CtxDestroy", CALL_CONTEXT},
               {"PrimaryCtxRe", CALL_CONTEXT},  {"DeviceReset", CALL_CONTEXT},
               {"cuInit", CALL_CONTEXT}};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (strstr(name, parts[i].part)) return parts[i].role;
  return CALL_OTHER;
}

bool api_holds_stream(const char *name) {
  return strstr(name, "HostFunc") || strstr(name, "AddCallback") || strstr(name, "WaitValue") ||
         strstr(name, "BatchMemOp") || strstr(name, "WaitExternal");
}
