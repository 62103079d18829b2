// The messages that gpucollect exchanges with the injected library and with its PM samplers.
//
// Times are on the records' clock. An `ordinal` is a device's number inside the sending process.
// Correlation ids have 32 bits, and wrap. Where text follows a struct, the comment on the struct's
// first line says what it is.
#ifndef COLLECTOR_PROTOCOL_MESSAGES_H
#define COLLECTOR_PROTOCOL_MESSAGES_H

#include "collector/cuda/partition.h"
#include "collector/protocol/record_clock.h"
#include "schema/records.h"

// The name of the run's socket, which is all that the library needs to reach gpucollect.
#define ENV_SOCKET "GPUCOLLECT_SOCKET"
// The user may set this to choose the CUPTI for PM sampling, and for a program that has none.
#define ENV_CUPTI "GPUCOLLECT_CUPTI"

// When to record: within this interval, and with `by_calls` only between cudaProfilerStart and
// cudaProfilerStop.
struct capture_plan {
  int64_t from_ns, until_ns, by_calls;
};

#define WHOLE_RUN ((struct capture_plan){0, INT64_MAX, false})

enum { MAX_DEVICES = 64, UUID_TEXT_SIZE = 48, MAX_METRICS = 128 };

// From the injected library.

struct hello_message { // the program's name
  int64_t cupti_version, driver_version, rank;
};

// The copy of CUPTI that the process uses, which may be one that gpucollect did not find.
struct cupti_message { // its path
  int64_t version;
};

struct device_message { // the device's name
  int64_t ordinal;
  char uuid[UUID_TEXT_SIZE];
  struct device device; // only its numeric members are valid
};

// Whether the process has the whole device or a part of it.
struct partition_message {
  int64_t ordinal, partition;
};

struct name_message { // the name; ids count from 0
  int64_t id;
};

// A launch config, which kernel messages refer to. Ids count from 0 in each batch of records.
struct launch_config_message {
  int64_t id, stream, in_graph;
  struct config config; // its device is an ordinal, and its name a name's id
};
// This is far more than the number of records in one activity buffer.
enum { MAX_LAUNCH_CONFIGS = 1 << 16 };

// Frames and operators are described once, and then referred to by a key, which is a hash. A
// stack's key is that of its innermost frame. The key 0 stands for none.
struct frame_message { // the path of its source file, or of its binary
  uint64_t key, caller;
  int64_t
      function; // a name's id; UNKNOWN for a native frame, whose `line` is an address in its binary
  int64_t line;
};

// The text lists the tensor inputs, as in "bf16[8,1024] f32[]". It is empty if they are not known.
struct operator_message {
  uint64_t key;
  int64_t name; // a name's id
};

// Where a call came from. All zeroes means that this is not known.
struct site_key {
  uint64_t stack, operator_key;
  int32_t inferred; // the operator was observed at an earlier launch like this one
  int32_t backward; // the stack is that of the forward operator whose gradient is being computed
};

// A graph's node was created at a site, or else cloned from the node `original`.
struct graph_node_message {
  uint64_t node, original;
  struct site_key site;
};

struct host_sample_message {
  int64_t start_ns, end_ns, thread;
  uint64_t stack;
};

struct kernel_message {
  int64_t start_ns, end_ns, correlation, launch_config;
  union {
    uint64_t graph_node; // or 0
    int64_t site;        // gpucollect puts this in its place
  };
};

struct copy_message {
  int64_t ordinal;
  uint64_t graph_node;
  struct copy_record copy; // its stream is CUDA's number
};

struct call_message {
  int64_t launched_on; // an ordinal if the call queued kernels, else UNKNOWN
  int64_t may_leave_no_record;
  struct call_record call; // its name is a name's id
  struct site_key site;
};

struct range_start_message {           // the range's name
  int64_t id, time_ns, thread, domain; // the domain is a name's id, or UNKNOWN
};

struct range_end_message {
  int64_t id, time_ns;
};

struct stall_message {
  int64_t ordinal, function, reason, samples; // function and reason are names' ids
  int64_t cubin, offset;                      // the cubin is UNKNOWN unless it has been sent
};

enum { CUBIN_PIECE_BYTES = 8192, MAX_CUBIN_BYTES = 64 << 20, MAX_KEPT_CUBIN_BYTES = 256 << 20 };

// Pieces come in order, and ids count from 0.
struct cubin_message {
  int64_t id, size, offset;
  char bytes[CUBIN_PIECE_BYTES];
};

// Sent without times before a replayed launch, and again after its values. The second has the
// length of one pass, or no start if the replay failed.
struct replay_message {
  int64_t correlation, start_ns, end_ns;
};

struct value_message { // the metric's name
  int64_t correlation, value;
};

struct note_message { // the note
  int64_t topic;
};

// The process is creating a context, so kernels will follow.
struct new_context_message {
  int64_t ordinal;
};

// Why a launch is held. The held thread sends a request, executes the command that it gets, and
// repeats that until the command is to go.
enum hold_reason {
  HOLD_FIRST_LAUNCH,        // a kernel's first launch
  HOLD_FIRST_GRAPH_LAUNCH,  // a graph's first launch
  HOLD_SECOND_GRAPH_LAUNCH, // a graph's second launch
  HOLD_STEADY_STATE,        // the program has been repeating itself for a while
  HOLD_REQUESTED,           // gpucollect sent a hold request
  HOLD_SECOND_LAUNCH,       // a kernel's second launch, in deep mode
  HOLD_SPACING, // a first launch has just been made, and should have its PM sample to itself
};

// True if the launch may have no PM samples yet. A graph's second launch counts, because its first
// goes to PC sampling.
static inline bool is_first_launch(int64_t reason) { return reason < HOLD_STEADY_STATE; }

// Replay hazards: the ways in which a replay could corrupt memory.
enum {
  HAZARD_HOST_WRITERS = 1,     // another thread could write to pinned or managed memory
  HAZARD_PEER_WRITERS = 2,     // another process or GPU could write to device memory
  HAZARD_UNWATCHED_MEMORY = 4, // kernels can reach host memory that we do not track
};

struct request_message { // in deep mode, the kernel's symbol
  int64_t hold;          // the same in every request of one hold
  int64_t ordinal, reason, correlation;
  int64_t after_sync; // the thread's last traced call was a sync
  int64_t drained;    // the context is idle, and no thread can add work
  int64_t pc_sampling_running;
  int64_t key; // a hash of the function and its launch config
  int64_t hazards;
  int64_t one_queue;  // every launch so far came from one thread, into one stream
  int64_t has_timers; // the program has created an event that can be timed
  int64_t syncs;      // how often the process has waited for the GPU, or copied from it
};

// Ends a hold, or reports that PC sampling has stopped outside one.
struct resume_message {
  int64_t ordinal, pc_sampling_running;
  int64_t cost_ns;   // the hold's length, less the time in which the GPU finished queued work
  int64_t succeeded; // a trial finished alone, or a replay gave values
  int64_t exiting;   // the process will hold no more launches
};

// Sent only if the run has capture windows: when tracing goes on or off, and once at the end.
struct capture_window_message {
  int64_t opens;
  int64_t time_ns;       // UNKNOWN if untraced work may still be running
  int64_t correlation;   // the first call whose work belongs to the window that opens
  int64_t skipped_calls; // untraced launches since the last window
};

// Every record has been sent.
struct bye_message {
  int64_t unused; // C has no empty struct
};

// To the injected library.

// What to record. The text is the path of the CUPTI to load if the program has none.
struct settings_message {
  int64_t sampling, deep, light, sites;
  int64_t has_capture_windows; // only parts of the run are traced
  struct capture_plan plan;
  int64_t last_work_timeout_ns; // how long queued work may take to end after the plan's `until_ns`
  int64_t clock;                // the clockid_t of the records
};

enum command_kind {
  COMMAND_GO,
  COMMAND_DRAIN,
  COMMAND_START_PC_SAMPLING,
  COMMAND_STOP_PC_SAMPLING,
  COMMAND_TRIAL, // launch, and see whether the GPU goes idle with all other work blocked
  COMMAND_REPLAY,
  COMMAND_NONE // the scheduler has not decided yet; this is never sent
};

// Which of a device's later launches are to be held, apart from those that gpucollect asks for.
enum further_holds {
  HOLD_REPEATS,     // first launches, and now and then a repeated one
  HOLD_NEW_KERNELS, // no repeated one until there has been another first launch
  HOLD_NOTHING,
};

struct command_message {
  int64_t hold, kind, timeout_ns;
  int64_t period_log2; // PC sampling is to take one sample in this power of two of cycles
  int64_t further_holds;
};

// Asks for a hold at the next launch on a device, or at the next that follows a sync.
struct hold_request_message {
  int64_t ordinal, after_sync;
};

// To a PM sampler process.

enum pm_sampler_verb {
  PM_SAMPLER_PREPARE, // enable PM sampling, ready for bursts at this interval
  PM_SAMPLER_BURST,
  PM_SAMPLER_STOP,    // end the burst early
  PM_SAMPLER_RELEASE, // disable PM sampling
};

struct pm_command_message { // the device's UUID
  int64_t verb, interval_ns;
  // A burst ends by itself after the most samples, which are at most BURST_SAMPLES. It may end
  // after the fewest, if that saves clearing the counter data image first.
  int64_t most_samples, fewest_samples;
};

// From a PM sampler process, besides its samples.

enum pm_sampler_state {
  PM_SAMPLER_OFF,
  PM_SAMPLER_READY,
  PM_SAMPLER_SAMPLING,
  PM_SAMPLER_DECODING,
  PM_SAMPLER_GONE
};

// The sampler is about to exit.
struct pm_failure_message { // the cause
  int64_t denied;           // the driver denies the counters, so no other CUPTI would do better
};

struct pm_status_message {
  int64_t state, commands_done, interval_ns;
  // These span the latest burst, on the monotonic clock. While it runs, the end is a forecast.
  int64_t start_ns, end_ns;
  int64_t bursts_lost;
  struct span switched; // the latest enabling or disabling of PM sampling
  struct throttling {
    int64_t watched_ns, power_ns, heat_ns;
  } throttling; // all 0 until known
};

// clang-format off
#define MESSAGES(X) \
  X(HELLO, hello_message) X(DEVICE, device_message) X(NAME, name_message) \
  X(KERNEL, kernel_message) X(COPY, copy_message) X(CALL, call_message) \
  X(RANGE_START, range_start_message) X(RANGE_END, range_end_message) X(PAUSE, pause_record) \
  X(STALL, stall_message) X(NOTE, note_message) X(NEW_CONTEXT, new_context_message) \
  X(REQUEST, request_message) X(RESUME, resume_message) X(BYE, bye_message) \
  X(COMMAND, command_message) X(HOLD_REQUEST, hold_request_message) \
  X(PM_COMMAND, pm_command_message) X(PM_STATUS, pm_status_message) X(SAMPLE, sample_record) \
  X(CUBIN, cubin_message) X(REPLAY, replay_message) X(VALUE, value_message) \
  X(PARTITION, partition_message) X(CAPTURE_WINDOW, capture_window_message) \
  X(FAULT, fault_record) X(LAUNCH_CONFIG, launch_config_message) X(CUPTI, cupti_message) \
  X(PM_FAILURE, pm_failure_message) X(SETTINGS, settings_message) X(FRAME, frame_message) \
  X(OPERATOR, operator_message) X(GRAPH_NODE, graph_node_message) \
  X(HOST_SAMPLE, host_sample_message)

#define MESSAGE_CONSTANT(constant, body) MESSAGE_##constant,
enum message_type { MESSAGES(MESSAGE_CONSTANT) MESSAGE_TYPE_COUNT };
// clang-format on

#endif
