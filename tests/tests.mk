# The tests, the mock CUDA that they run against, and the linters.

export PYTHONPATH := $(CURDIR)/tests/support
CHECKED := $(BUILD)/checked
FUZZED := $(BUILD)/fuzzed
THREADED := $(BUILD)/threaded
WITH_THREADS := test_report test_threads
FUZZERS ?= json trace chunk $(if $(CUPTI_HEADER),socket)
FUZZ_SECONDS ?= 0
# Clang would flag the end of an empty array, which is NULL + 0.
FUZZ_FLAGS := -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow
CUDA_UNITS := metrics occupancy replay_policy
UNITS := $(filter-out $(if $(CUPTI_HEADER),,$(CUDA_UNITS)), \
  $(basename $(notdir $(wildcard tests/unit/*.c))))
WORKLOADS := $(patsubst tests/%.cu,$(BUILD)/%,$(wildcard tests/workloads/*.cu))
MOCK_CUDA := $(BUILD)/mock_cuda
SOURCES = $(shell find schema collector analyzer reports tests -name '*.[ch]' -o -name '*.cu')
PEERS := $(BUILD)/peers
PIP := $(BUILD)/venv/bin/pip
RUFF := $(BUILD)/venv/bin/ruff

collector_in = $(BUILD)/$(1)/bin/gpucollect $(BUILD)/$(1)/lib/libgpucollect.so

.PHONY: bench bench-gpu fuzz examples faults races soak sweeps gate-sweep gpu-programs test test-programs test-gpu accuracy predictions lint

test:
	@$(MAKE) packages PACKAGE_SETS="build test"
	@$(MAKE) -j$$(nproc) BUILD=$(CHECKED) CFLAGS="-O1 -g $(SANITIZERS)" test-programs
	@python3 -B tests/run.py $(CHECKED) cpu $(if $(STRICT),--no-skips)

sweeps:
	@$(MAKE) packages PACKAGE_SETS="build test"
	@$(MAKE) -j$$(nproc) BUILD=$(CHECKED) CFLAGS="-O1 -g $(SANITIZERS)" test-programs
	@python3 -B tests/run.py $(CHECKED) sweeps $(if $(STRICT),--no-skips)

gate-sweep:
	@$(MAKE) packages PACKAGE_SETS="build test"
	@$(MAKE) -j$$(nproc) $(BUILD)/bin/gpuanalyze
	@python3 -B tests/bench/gate_sweep.py $(BUILD)/bin/gpuanalyze

fuzz:
	@$(MAKE) packages PACKAGE_SETS="build test fuzz"
	@$(MAKE) -j$$(nproc) CC=clang-22 BUILD=$(FUZZED) CFLAGS="-O1 -g $(SANITIZERS) $(FUZZ_FLAGS)" \
	  $(addprefix $(FUZZED)/fuzz/,$(FUZZERS))
	@python3 -B tests/fuzz/fuzzing.py $(FUZZED) $(FUZZ_SECONDS) $(FUZZERS)

test-gpu:
	@$(MAKE) packages PACKAGE_SETS="build test wheels"
	@$(MAKE) -j$$(nproc) gpu-programs $(GPU_RELEASES:%=$(WHEELS)/%)
	@python3 -B tests/run.py $(BUILD) gpu

gpu-programs: all $(WORKLOADS) $(call collector_in,random_scheduler)

soak: gpu-programs
	@python3 -B tests/bench/soak.py $(BUILD) 200 20

faults:
	@$(MAKE) -j$$(nproc) BUILD=$(CHECKED) CFLAGS="-O1 -g $(SANITIZERS)" test-programs
	@FAULT_DEPTH=60 python3 -B tests/run.py $(CHECKED) sweeps test_faults

# TSan needs its address ranges free, which a fully random layout does not leave.
races:
	@$(MAKE) -j$$(nproc) BUILD=$(THREADED) CFLAGS="-O1 -g -fsanitize=thread" \
	  INJECTED_EXTRA=tests/support/fault_injection/clock_waits.c test-programs
	@setarch -R python3 -B tests/run.py $(THREADED) cpu $(WITH_THREADS)

bench:
	@$(MAKE) packages PACKAGE_SETS="build bench"
	@$(MAKE) -j$$(nproc) all $(BUILD)/bench/repeat $(PEERS)
	@python3 -B tests/bench/bench.py $(BUILD) $(BUILD)/bench
	@python3 -B tests/bench/import_speed.py $(BUILD)/bin/gpuanalyze $(BUILD)/bench
	@python3 -B tests/bench/bench_peers.py $(BUILD)/bin/gpuanalyze $(PEERS) $(SAMPLES)

$(PEERS):
	python3 -m venv $@ && $@/bin/pip install --quiet HolisticTraceAnalysis==0.5.0 nsys-ai==0.3.0 || \
	  { rm -rf $@; exit 1; }

bench-gpu: gpu-programs $(BUILD)/bench/floor.so
	@python3 -B tests/bench/bench_gpu.py $(BUILD) $(PLANS)

examples: $(BUILD)/bin/gpuanalyze
	@tests/data/goldens.sh $< .

accuracy: all $(WORKLOADS)
	@rm -rf $(BUILD)/accuracy
	@python3 -B tests/bench/accuracy.py $(BUILD) $(BUILD)/accuracy

predictions: all $(BUILD)/workloads/pairs $(BUILD)/workloads/launches
	@rm -rf $(BUILD)/predictions
	@python3 -B tests/bench/predictions.py $(BUILD) $(BUILD)/predictions

$(BUILD)/workloads/pairs: $(wildcard tests/bench/pairs/*.cu) tests/bench/pairs/harness.h
	@mkdir -p $(@D)
	$(NVCC) -O2 -std=c++20 -arch=sm_90 -o $@ $(filter %.cu,$^) -lcublas -Xlinker -rpath=$(CUDA_HOME)/lib64

$(BUILD)/workloads/green: WORKLOAD_FLAGS = -L$(CUDA_HOME)/lib64/stubs -lcuda
$(BUILD)/workloads/planted $(BUILD)/workloads/stages: WORKLOAD_FLAGS = -lineinfo
$(BUILD)/workloads/host_lines: WORKLOAD_FLAGS = -g -lcublas -Xlinker -rpath=$(CUDA_HOME)/lib64
$(BUILD)/workloads/libraries: WORKLOAD_FLAGS = -lcublas -lcufft -Xlinker -rpath=$(CUDA_HOME)/lib64

test-programs: all $(addprefix $(BUILD)/unit/,$(UNITS)) $(BUILD)/faulty/bin/gpuanalyze \
  $(if $(CUPTI_HEADER),$(MOCK_CUDA)/program $(call collector_in,faulty) $(call collector_in,random_scheduler))

# The programs again, with allocations and writes that can be made to fail.
FAILING := malloc calloc realloc reallocarray strdup strndup asprintf vasprintf open_memstream mmap \
  pwrite64 write fdatasync send fork pthread_create fcntl fcntl64
FAULTS := $(BUILD)/obj/tests/support/fault_injection/faults.o
$(BUILD)/faulty/%: private LDFLAGS += $(addprefix -Xlinker --wrap=,$(FAILING))
$(BUILD)/faulty/bin/gpuanalyze: $(ANALYZER) $(SCHEMA) $(FAULTS)
	$(link) $^ $(ANALYZER_LIBS)
$(BUILD)/faulty/bin/gpucollect: $(COLLECTOR) $(SCHEMA) $(FAULTS)
	$(link) $^ $(COLLECTOR_LIBS)
$(BUILD)/faulty/lib/libgpucollect.so: $(INJECTED) $(FAULTS)
	$(link) $^ $(INJECTED_FLAGS)

# The collector again, with a scheduler that switches samplers at random.
$(BUILD)/random_scheduler/bin/gpucollect: $(filter-out %/rules.o,$(COLLECTOR)) $(SCHEMA) \
  $(BUILD)/obj/tests/support/fault_injection/random_scheduler.o
	$(link) $^ $(COLLECTOR_LIBS)
$(BUILD)/random_scheduler/lib/libgpucollect.so: $(BUILD)/lib/libgpucollect.so
	@install -D $< $@

# cmocka and CUDA fix these functions' parameters, whether or not they are needed.
TEST_FLAGS = -Wno-unused-parameter $(if $(CUPTI_HEADER),$(CUDA_FLAGS))
$(BUILD)/obj/tests/%.o: OWN_FLAGS += $(TEST_FLAGS)

$(BUILD)/unit/framing: $(call objects,collector/protocol/framing.c)
$(BUILD)/unit/coverage: $(call objects,collector/scheduler/coverage.c collector/scheduler/policy.c)
$(BUILD)/unit/replay_policy: $(BUILD)/obj/tests/unit/replay_policy.o $(filter-out %/main.o,$(COLLECTOR)) $(SCHEMA)
	$(link) $^ -lcmocka $(COLLECTOR_LIBS)
$(BUILD)/unit/scheduler: $(call objects,tests/support/simulation/*.c collector/inject/control/first_launch.c \
  $(patsubst %,collector/scheduler/%.c,background coverage hardware launch_hold policy rules scheduler))
$(BUILD)/unit/cubin: $(call objects,collector/cuda/cubin.c collector/cuda/sass.c)
# The real CUPTI loads its libraries in a way that ASan refuses, so this one goes without.
$(BUILD)/unit/metrics: tests/unit/metrics.c collector/protocol/record_clock.c collector/cuda/loader.c collector/cuda/find_cupti.c collector/cuda/metric_set.c \
  collector/pm_sampler/metrics.c collector/inject/profile/replay_metrics.c schema/base/error.c
	@mkdir -p $(@D) && $(CC) $(OWN_FLAGS) $(COMPILER_FLAGS) $(TEST_FLAGS) -o $@ $^ -lcmocka -lm -ldl
$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(filter-out %/main.o,$(ANALYZER)) $(SCHEMA)
	$(link) $^ -lcmocka $(ANALYZER_LIBS) -ldl

$(BUILD)/bench/floor.so: $(BUILD)/obj/tests/bench/floor.o $(filter-out %/entry.o,$(INJECTED))
	$(link) $^ $(INJECTED_FLAGS)
$(BUILD)/bench/repeat: $(BUILD)/obj/tests/bench/repeat.o $(SCHEMA)
	$(link) $^ $(SCHEMA_LIBS)

$(BUILD)/fuzz/socket: $(BUILD)/obj/tests/fuzz/socket.o $(filter-out %/main.o,$(COLLECTOR)) $(SCHEMA)
	$(link) $^ -fsanitize=fuzzer $(COLLECTOR_LIBS)
$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(filter-out %/main.o,$(ANALYZER)) $(SCHEMA)
	$(link) $^ -fsanitize=fuzzer $(ANALYZER_LIBS)

$(MOCK_CUDA)/lib/libcuda.so.1: $(filter-out %/program.o,$(call objects,tests/support/mock_cuda/*.c collector/protocol/record_clock.c schema/base/array.c))
	$(link) $^ -shared -Wl,-soname,libcuda.so.1 -pthread -ldl
	@ln -sf libcuda.so.1 $(@D)/libcupti.so.13
	@ln -sf libcuda.so.1 $(@D)/libnvidia-ml.so.1

$(MOCK_CUDA)/program: $(BUILD)/obj/tests/support/mock_cuda/program.o $(MOCK_CUDA)/lib/libcuda.so.1
	$(link) $^ -pthread -ldl

# clang-tidy's analyzer knows only the older builtin behind va_start.
lint: $(RUFF)
	clang-format-22 --dry-run --Werror $(SOURCES)
	$(RUFF) check --no-cache tests
	$(RUFF) format --no-cache --check tests
	@printf '%s\n' $(filter %.c,$(SOURCES)) | xargs -P$$(nproc) -I{} \
	  clang-tidy-22 --quiet {} -- $(OWN_FLAGS) $(TEST_FLAGS) -fno-caret-diagnostics \
	  -D__builtin_c23_va_start=__builtin_va_start

$(RUFF): | $(PIP)
	$(PIP) install --quiet 'ruff==0.17.9'

$(PIP):
	python3 -m venv $(BUILD)/venv

include tests/portability.mk
