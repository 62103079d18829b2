# make              builds build/bin/gpuanalyze and, with a CUDA toolkit, build/bin/gpucollect
# make demo         records an example on the GPU and prints its report; without one, uses a recording
# make install      into PREFIX, which is /usr/local, below DESTDIR; make uninstall undoes it
# make dist         a tarball and a .deb, in build/dist
# make test         needs no GPU, and runs under ASan and UBSan
# make sweeps       fails each CUPTI call, allocation and write in turn; too slow for make test
# make test-cupti   asks other releases of CUPTI, from PyPI, about every chip's counters
# make test-python  checks stacks on each Python, and operators on three PyTorches; needs micromamba
# make test-aarch64 cross-compiles, and runs the analyzer under emulation
# make races        the threaded code under TSan
# make faults       the same sweeps, for the allocations and writes of every call stack
# make fuzz         a short seeded run of each fuzzer; FUZZ_SECONDS=600 for a long one
# make lint         clang-format, clang-tidy and ruff
# make examples     rewrites the example reports of the manual, and the golden ones
# make bench        times gpuanalyze on large inputs, and beside its peers
# These need a GPU:
# make test-gpu     the hardware tests
# make soak         220 short runs with sampler switches and kills at random
# make accuracy     compares default and light recordings with deep ones
# make predictions  compares predicted gains with measured ones
# make bench-gpu    times gpucollect beside its peers
# Only demo, bench, fuzz and the test targets install missing system packages.

BUILD ?= build
CFLAGS ?= -O3 -g -flto=auto
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
  -Wundef -Wwrite-strings -Wno-missing-field-initializers $(if $(STRICT),-Werror)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
OWN_FLAGS = -std=gnu23 -D_GNU_SOURCE -I. $(WARNINGS)
IS_CLANG := $(findstring clang,$(shell $(CC) --version 2>&1))
OLDEST_COMPILER := $(if $(IS_CLANG),22,16)
# An initializer must clear all of a union, since CUPTI's structs have members that we never name.
# Clang always does that, and GCC only when asked.
COMPILER_FLAGS := $(if $(IS_CLANG),,-fzero-init-padding-bits=unions)

# The toolkit is CUDA_HOME, else the one whose nvcc is on the path, else /usr/local/cuda.
CUDA_HOME ?= $(or $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))),/usr/local/cuda)
CUPTI_HEADER := $(firstword $(wildcard $(addsuffix /cupti_pmsampling.h, \
  $(CUDA_HOME)/extras/CUPTI/include $(CUDA_HOME)/include $(CUDA_HOME)/targets/*/include)))
CUDA_FLAGS = -isystem $(dir $(CUPTI_HEADER)) -isystem collector/cuda/shim \
  $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_HOME)/include))
NVCC := $(wildcard $(CUDA_HOME)/bin/nvcc)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
SCHEMA := $(call objects,schema/*.c schema/*/*.c)
ANALYZER := $(call objects,analyzer/*.c analyzer/*/*.c analyzer/*/*/*.c reports/*.c reports/*/*.c)
COLLECTOR := $(call objects,$(filter-out collector/inject/%,$(wildcard collector/*/*.c)))
INJECTED := $(call objects,collector/inject/*.c collector/inject/*/*.c collector/protocol/*.c \
  $(patsubst %,collector/cuda/%.c,loader cubin find_cupti metric_set) \
  $(patsubst %,schema/base/%.c,array error hashmap) schema/operator_settings.c $(INJECTED_EXTRA))
# Linked statically, so that the programs run on a GPU machine that has only glibc.
SCHEMA_LIBS := -l:libiberty.a -l:libsqlite3.a -l:libz.a -lm -pthread
ANALYZER_LIBS := -l:libjson-c.a $(SCHEMA_LIBS)
# From elfutils 0.189 on, libelf may need zstd.
ELF_LIBS := -l:libdw.a -l:libelf.a $(if $(findstring zstd,$(shell pkg-config --static --libs libelf 2>&1)),-l:libzstd.a)
COLLECTOR_LIBS := $(ELF_LIBS) $(SCHEMA_LIBS) -ldl
# It is never unloaded, since its exit handler and its thread outlive whoever loaded it.
INJECTED_FLAGS := -shared -pthread -lm -ldl \
  -Wl,--version-script=collector/inject/exports.map,-z,defs,-z,nodelete
link = @mkdir -p $(@D) && echo "LD $@" && $(CC) $(CFLAGS) $(LDFLAGS) -o $@

.PHONY: all collector compiler demo packages clean
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory

all: $(BUILD)/bin/gpuanalyze collector

ifneq ($(CUPTI_HEADER),)
collector: $(BUILD)/bin/gpucollect $(BUILD)/lib/libgpucollect.so
else
collector:
	@echo "gpucollect was left out: $(CUDA_HOME) has no CUPTI 12.6 or later. Set CUDA_HOME to a CUDA toolkit."
endif

$(BUILD)/bin/gpuanalyze: $(ANALYZER) $(SCHEMA)
	$(link) $^ $(ANALYZER_LIBS)

$(BUILD)/bin/gpucollect: $(COLLECTOR) $(SCHEMA)
	$(link) $^ $(COLLECTOR_LIBS)

$(BUILD)/lib/libgpucollect.so: $(INJECTED) collector/inject/exports.map
	$(link) $(INJECTED) $(INJECTED_FLAGS)

$(BUILD)/obj/collector/%.o: OWN_FLAGS += $(CUDA_FLAGS)
$(BUILD)/obj/%.o: %.c | compiler
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(OWN_FLAGS) $(COMPILER_FLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -MMD -MP -c -o $@ $<

compiler:
	@version=$$($(CC) -dumpversion) && [ $${version%%.*} -ge $(OLDEST_COMPILER) ] || \
	  { echo "The build needs GCC 16 or Clang 22, or later, but $(CC) is version $$version. Set CC." >&2; exit 1; }

$(BUILD)/workloads/%: tests/workloads/%.cu
	@mkdir -p $(@D)
	$(NVCC) -O2 -std=c++20 -arch=all-major $(WORKLOAD_FLAGS) -o $@ $<

packages:
	@packaging/packages.sh $(PACKAGE_SETS)

demo:
	@$(MAKE) packages PACKAGE_SETS=build
	@$(MAKE) -j$$(nproc) all >&2
	@if [ -n "$(CUPTI_HEADER)" ] && [ -n "$(NVCC)" ] && nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then \
	  $(MAKE) $(BUILD)/workloads/zoo >&2 && rm -f $(BUILD)/demo.db && \
	  $(BUILD)/bin/gpucollect -o $(BUILD)/demo.db $(BUILD)/workloads/zoo long 20 >&2 && \
	  $(BUILD)/bin/gpuanalyze $(BUILD)/demo.db; \
	else \
	  echo "This machine has no GPU or no CUDA toolkit, so here is the report of a real recording." >&2; \
	  $(BUILD)/bin/gpuanalyze tests/data/recordings/zoo.db; \
	fi

clean:
	rm -rf $(BUILD)

include packaging/packaging.mk
-include tests/tests.mk
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
