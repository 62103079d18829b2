// NVTX's range functions. Implementing them here, and not through CUPTI, lets a range open before
// CUDA has started.
#include "collector/inject/trace/nvtx.h"

#include "collector/inject/utf8.h"
#include "collector/protocol/record_clock.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 1 << 16 };

// NVTX passes no user pointer to its handlers, so they find their state here.
static struct nvtx *_Atomic installed;
static thread_local int depths[MAX_NVTX_DOMAINS];

static int domain_slot(nvtxDomainHandle_t domain) {
  return domain ? (int)((_Atomic(const char *) *)domain - installed->domains) : 0;
}

static bool is_xla(int slot) {
  return slot && installed->xla && !connection_is_inherited(installed->connection) &&
         !strcmp(installed->domains[slot], XLA_DOMAIN);
}

// The headers of CUDA 12 do not declare NVTX's extended payloads.
static void push_xla_range(const nvtxEventAttributes_t *event) {
  const uint32_t extended_payload = 0xdfbd0009;
  const struct {
    uint64_t schema;
    size_t size;
    const void *data;
  } *payload = nullptr;
  if (event && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED &&
      (uint32_t)event->payloadType == extended_payload)
    memcpy(&payload, &event->payload.ullValue, sizeof event->payload.ullValue);
  xla_ranges_push(installed->xla, payload ? (const char *)event->message.registered : nullptr,
                  payload ? payload->data : nullptr, payload ? payload->size : 0);
}

static void open_range(int64_t id, int slot, const nvtxEventAttributes_t *event) {
  char buffer[MAX_UTF8_BYTES];
  const char *name = nullptr;
  int type = event ? event->messageType : NVTX_MESSAGE_UNKNOWN;
  if (type == NVTX_MESSAGE_TYPE_ASCII) name = event->message.ascii;
  if (type == NVTX_MESSAGE_TYPE_UNICODE) name = utf8_of(event->message.unicode, buffer);
  if (type == NVTX_MESSAGE_TYPE_REGISTERED) name = (const char *)event->message.registered;
  struct range_start_message start = {
      id, record_clock_ns(), connection_thread(),
      slot ? connection_name(installed->connection, installed->domains[slot]) : UNKNOWN};
  connection_put(installed->connection, MESSAGE_RANGE_START, &start, name);
}

static void end_range(nvtxRangeId_t id) {
  connection_put(installed->connection, MESSAGE_RANGE_END,
                 &(struct range_end_message){(int64_t)id, record_clock_ns()}, nullptr);
}

// A pushed range gets a negative id from its thread, domain and depth. A started range gets a
// positive one.
static int64_t stack_id(int slot, int depth) {
  return -((connection_thread() * MAX_NVTX_DOMAINS + slot) * MAX_DEPTH + depth % MAX_DEPTH);
}

static int domain_push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
  int slot = domain_slot(domain);
  open_range(stack_id(slot, depths[slot]), slot, event);
  if (is_xla(slot)) push_xla_range(event);
  return depths[slot]++;
}

static int domain_pop(nvtxDomainHandle_t domain) {
  int slot = domain_slot(domain);
  if (!depths[slot]) return -1;
  if (is_xla(slot)) xla_ranges_pop();
  end_range((nvtxRangeId_t)stack_id(slot, --depths[slot]));
  return depths[slot];
}

static nvtxRangeId_t domain_start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
  int64_t id = ++installed->started_ranges;
  open_range(id, domain_slot(domain), event);
  return (nvtxRangeId_t)id;
}

static void domain_end(nvtxDomainHandle_t, nvtxRangeId_t id) { end_range(id); }

// Past MAX_NVTX_DOMAINS, ranges fall into the default domain.
static nvtxDomainHandle_t domain_create(const char *name) {
  char *copy = name ? strdup(name) : nullptr;
  for (size_t slot = 1; copy && slot < MAX_NVTX_DOMAINS; slot++) {
    const char *found = nullptr;
    bool claimed = atomic_compare_exchange_strong(&installed->domains[slot], &found, copy);
    if (!claimed && strcmp(found, name) != 0) continue;
    if (!claimed) free(copy);
    return (nvtxDomainHandle_t)&installed->domains[slot];
  }
  free(copy);
  return nullptr;
}

// The copy is never freed, since NVTX has no call that releases a registered string.
static nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char *text) {
  char *copy = text ? strdup(text) : nullptr;
  if (copy && is_xla(domain_slot(domain))) xla_ranges_register(installed->xla, copy);
  return (nvtxStringHandle_t)copy;
}

static nvtxDomainHandle_t domain_create_wide(const wchar_t *name) {
  char buffer[MAX_UTF8_BYTES];
  return domain_create(utf8_of(name, buffer));
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *text) {
  char buffer[MAX_UTF8_BYTES];
  return register_string(domain, utf8_of(text, buffer));
}

#define EVENT(type, member, text)                                                                  \
  &(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_##type, .message.member = (text)}

static int push_event(const nvtxEventAttributes_t *event) { return domain_push(nullptr, event); }
static int push_text(const char *text) { return push_event(EVENT(ASCII, ascii, text)); }
static int push_wide(const wchar_t *text) { return push_event(EVENT(UNICODE, unicode, text)); }
static int pop(void) { return domain_pop(nullptr); }
static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event) {
  return domain_start(nullptr, event);
}
static nvtxRangeId_t start_text(const char *text) { return start_event(EVENT(ASCII, ascii, text)); }
static nvtxRangeId_t start_wide(const wchar_t *text) {
  return start_event(EVENT(UNICODE, unicode, text));
}

#define HANDLER(module, call, function)                                                            \
  {NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##call, (NvtxFunctionPointer)(function)}
static const struct {
  NvtxCallbackModule module;
  unsigned id;
  NvtxFunctionPointer function;
} handlers[] = {
    HANDLER(CORE, RangePushEx, push_event),
    HANDLER(CORE, RangePushA, push_text),
    HANDLER(CORE, RangePushW, push_wide),
    HANDLER(CORE, RangePop, pop),
    HANDLER(CORE, RangeStartEx, start_event),
    HANDLER(CORE, RangeStartA, start_text),
    HANDLER(CORE, RangeStartW, start_wide),
    HANDLER(CORE, RangeEnd, end_range),
    HANDLER(CORE2, DomainRangePushEx, domain_push),
    HANDLER(CORE2, DomainRangePop, domain_pop),
    HANDLER(CORE2, DomainRangeStartEx, domain_start),
    HANDLER(CORE2, DomainRangeEnd, domain_end),
    HANDLER(CORE2, DomainCreateA, domain_create),
    HANDLER(CORE2, DomainCreateW, domain_create_wide),
    HANDLER(CORE2, DomainRegisterStringA, register_string),
    HANDLER(CORE2, DomainRegisterStringW, register_wide),
};

void nvtx_install(struct nvtx *nvtx, const NvtxExportTableCallbacks *exports) {
  installed = nvtx;
  for (size_t i = 0; i < COUNT_OF(handlers); i++) {
    NvtxFunctionTable table;
    unsigned size;
    if (exports->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
        handlers[i].id < size && table[handlers[i].id])
      *table[handlers[i].id] = handlers[i].function;
  }
}
