# Checks against other releases of CUPTI, which come from PyPI, against other releases of Python and
# PyTorch, which come from conda-forge, and on aarch64.

.PHONY: test-cupti test-aarch64 test-python

WHEELS := $(BUILD)/cupti
# From 13.2 on, CUPTI answers nothing without a driver.
HOST_RELEASES := 12.6.80 12.8.90 12.9.79 13.0.85 13.1.115
NEWEST_RELEASE := 13.5.76
GPU_RELEASES := 12.1.105 12.4.127 12.6.80 12.8.90 12.9.79 $(NEWEST_RELEASE)

# Each release's folder has lib/ and include/, with the CUDA headers of the newest beside its own.
$(WHEELS)/%: | $(PIP)
	@rm -rf $@.part
	$(PIP) install --quiet --no-deps --target $@.part \
	  $(if $(filter 12.%,$*),nvidia-cuda-cupti-cu12,nvidia-cuda-cupti)==$* \
	  $(if $(filter $(NEWEST_RELEASE),$*),nvidia-cuda-runtime==$*)
	@mv $@.part/nvidia/cu*/ $@ && rm -rf $@.part

# The collector is built with the newest headers, and must work with the older libraries.
NEWEST_FLAGS = BUILD=$(BUILD)/newest CFLAGS=-O0 CUPTI_HEADER=$(WHEELS)/$(NEWEST_RELEASE)/include/cupti.h
test-cupti:
	@$(MAKE) packages PACKAGE_SETS="build test wheels"
	@$(MAKE) -j$$(nproc) $(addprefix $(WHEELS)/,$(HOST_RELEASES) $(NEWEST_RELEASE))
	@$(MAKE) -j$$(nproc) $(NEWEST_FLAGS) collector $(BUILD)/newest/unit/metrics $(BUILD)/newest/unit/occupancy
	@$(BUILD)/newest/unit/occupancy
	@for release in $(HOST_RELEASES); do echo "CUPTI $$release"; \
	  GPUCOLLECT_CUPTI=$$(ls $(abspath $(WHEELS))/$$release/lib/libcupti.so.1?) \
	    $(BUILD)/newest/unit/metrics || exit; \
	done

ARM := $(BUILD)/aarch64
ARM_APT := -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDir::Cache=$(abspath $(ARM))/apt \
  -oDir::State::Lists=$(abspath $(ARM))/apt -oAPT::Sandbox::User=root -qq

# The libraries are unpacked here, which leaves the machine's own packages as they are.
$(ARM)/usr:
	@mkdir -p $(ARM)/apt/partial
	apt-get $(ARM_APT) update
	cd $(ARM)/apt && apt-get $(ARM_APT) download libsqlite3-dev zlib1g-dev libiberty-dev libjson-c-dev \
	  libdw-dev libelf-dev
	@for package in $(ARM)/apt/*.deb; do dpkg-deb -x $$package $(ARM) || exit; done

# Everything is cross-compiled, and under emulation the analyzer must give the golden report.
# Debian 12's cross GCC is too old to compile this code, and supplies only the linker and libgcc.
test-aarch64:
	@$(MAKE) packages PACKAGE_SETS="build arm64"
	@$(MAKE) $(ARM)/usr
	@$(MAKE) -j$$(nproc) BUILD=$(ARM) CC="clang-22 --target=aarch64-linux-gnu" CFLAGS=-O1 \
	  CPPFLAGS="-isystem $(ARM)/usr/include" LDFLAGS=-L$(ARM)/usr/lib/aarch64-linux-gnu all
	qemu-aarch64 -L /usr/aarch64-linux-gnu $(ARM)/bin/gpuanalyze tests/data/recordings/zoo-deep.db | \
	  diff - tests/data/golden/zoo-deep.md

PYTHONS := $(BUILD)/python
# Each Python, with the PyTorch that is tested on it. A "t" marks a free-threaded build.
PYTHON_RELEASES := 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15
TORCH_3.9 := 'pytorch=2.5.1=cpu_generic*'
TORCH_3.13 := 'pytorch=2.14.1=cpu*'
TORCH_3.14 := 'pytorch=2.10.0=cpu_generic*'

$(PYTHONS)/%:
	micromamba create --quiet --yes --prefix $(abspath $@) --channel conda-forge \
	  $(if $(filter %t,$*),python-freethreading=$(*:t=),python=$*) $(TORCH_$*) || { rm -rf $@; exit 1; }

# The build has no sanitizers, which would have to be loaded before PyTorch.
test-python:
	@$(MAKE) packages PACKAGE_SETS="build test"
	@$(MAKE) $(addprefix $(PYTHONS)/,$(PYTHON_RELEASES))
	@$(MAKE) -j$$(nproc) all $(MOCK_CUDA)/program
	@TEST_PYTHONS="$(PYTHON_RELEASES:%=$(abspath $(PYTHONS))/%/bin/python3)" \
	  python3 -B tests/run.py $(BUILD) cpu test_python_sites test_operators
