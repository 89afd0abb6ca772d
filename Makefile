PYTHON ?= python3
VENV ?= .venv
JOBS ?= $(shell nproc)
export PATH := $(abspath $(VENV))/bin:$(PATH)
# Container images often set it, and then each of the tests' hundreds of processes compiles our modules anew.
unexport PYTHONDONTWRITEBYTECODE

CPP_FILES = $(shell find src tests benchmarks -name '*.cpp' -o -name '*.h')
# The slowest first, so that no core is left with one of them at the end.
SLOW_UNITS = src/bindings tests/cpp src/analysis
TIDY_UNITS = $(SLOW_UNITS) $(filter-out $(SLOW_UNITS),$(wildcard src/*)) src/probe/python/frames.cpp \
	src/probe/python/internals.cpp src/probe/no_hooks.cpp src/sandbox/no_guard.cpp $(wildcard tests/native/*.cpp benchmarks/*.cpp)

PIP_INSTALL = $(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile
INSTALL_EDITABLE = $(PIP_INSTALL) --no-build-isolation --config-settings build-dir=build/wheel \
	--config-settings cmake.define.TFMEMPROF_WERROR=ON --editable .
REQUIRE = PYTHON='$(PYTHON)' .ci/require
# One more than there are cores, since TensorFlow waits ten seconds before each out-of-memory.
PYTEST = pytest --numprocesses $$(($(JOBS) + 1)) --dist loadfile --no-loadscope-reorder

.PHONY: demo test setup can-build test-cpp test-python test-slow test-threads fuzz test-packaging test-other-systems test-versions lint format benchmark \
	benchmark-lanes benchmark-simulation calibrate validate-gpu clean test-arm64 wheels lint-python lint-cpp

demo: $(VENV)/.has-demo
	$(INSTALL_EDITABLE)
	tfmemprof run --force -o build/demo.tfmem examples/train_cnn.py --epochs 2

# The C++ tests and checks need no wheel of ours, so they use the cores that pip and the linker leave idle. pytest's
# timings must not be disturbed.
test:
	@$(REQUIRE) compiler python gtest chromium
	$(MAKE) --no-print-directory --jobs 2 lint-python test-cpp lint-cpp
	$(PYTEST)

can-build:
	@$(REQUIRE) compiler python

$(VENV)/bin/pip: | can-build
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-tools: requirements-demo.txt | $(VENV)/bin/pip
	$(PIP_INSTALL) --constraint $< nanobind cmake ninja
	touch $@

$(VENV)/.has-demo: $(VENV)/.has-tools
	$(PIP_INSTALL) -r requirements-demo.txt
	touch $@

$(VENV)/.has-all: requirements-dev.txt $(VENV)/.has-demo
	$(PIP_INSTALL) -r $<
	touch $@

setup: $(VENV)/.has-all
	$(INSTALL_EDITABLE)

build/tests/build.ninja: | $(VENV)/.has-tools
	@$(REQUIRE) gtest
	cmake -S . -B build/tests -G Ninja -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python \
		-DTFMEMPROF_TESTS=ON -DTFMEMPROF_SANITIZE=ON -DTFMEMPROF_WERROR=ON

test-cpp: build/tests/build.ninja
	cmake --build build/tests --parallel $(JOBS)
	ctest --test-dir build/tests --output-on-failure --parallel $(JOBS)

test-python: setup
	@$(REQUIRE) chromium
	$(PYTEST)

$(VENV)/.has-models: requirements-slow.txt $(VENV)/.has-all
	$(PIP_INSTALL) -r $<
	touch $@

test-slow: setup $(VENV)/.has-models
	pytest --numprocesses $(JOBS) -m slow
	python benchmarks/findings.py --jobs $(JOBS)
	python benchmarks/predictions.py

test-threads: setup
	@$(REQUIRE) gtest
	tests/threads/run.sh

# Needs clang 16 or later, with libFuzzer.
fuzz: $(VENV)/.has-all
	tests/fuzz.sh

test-packaging:
	tests/packaging.sh

# Needs zig.
test-other-systems: $(VENV)/.has-all
	tests/other_systems.sh

# Needs micromamba, qemu-user and a cross compiler.
test-arm64:
	PYTHON='$(PYTHON)' tests/arm64.sh

# Needs micromamba.
wheels:
	tests/wheels.sh $(PYTHONS)

test-versions:
	tests/versions.sh $(VERSIONS)

lint: lint-python lint-cpp

lint-python: setup
	ruff check .
	ruff format --check .
	cp build/wheel/_core.pyi python/tfmemprof/
	mypy
	.ci/lint-scripts

lint-cpp: $(VENV)/.has-all
	clang-format --dry-run --Werror $(CPP_FILES)
	printf '%s\n' $(TIDY_UNITS) | xargs -P $(JOBS) -n 1 .ci/tidy

format: $(VENV)/.has-all
	clang-format -i $(CPP_FILES)
	ruff check --fix-only --quiet .
	ruff format --quiet .

# Its module has the name of ours, so it gets an environment of its own.
build/stormlog/.ready:
	$(PYTHON) -m venv build/stormlog
	build/stormlog/bin/pip install --quiet stormlog==0.4.3 'tensorflow==2.22.*'
	touch $@

# Needs no TensorFlow, only nanobind's hash map.
benchmark-lanes: | $(VENV)/.has-tools
	mkdir -p build
	$(CXX) -std=c++20 -O3 -flto=auto -pthread -Isrc -I"$$(python -m nanobind --include_dir)/../ext/robin_map/include" \
		benchmarks/lanes.cpp src/capture/*.cpp src/ledger/*.cpp src/system/*.cpp -o build/lanes
	build/lanes build/lanes.tfmem

# Needs perf.
benchmark: setup build/stormlog/.ready
	missed=0; $(MAKE) --no-print-directory benchmark-lanes || missed=1; stormlog=build/stormlog/bin/python; \
	for benchmark in hook.py "overhead.py --stormlog $$stormlog" "api.py $$stormlog" reading.py holders.py stall.py; do \
		python benchmarks/$$benchmark || missed=1; \
	done; exit $$missed

build/published/bert: | $(VENV)/bin/pip
	$(PIP_INSTALL) --no-deps --target build/published bert-tensorflow==1.0.4

benchmark-simulation: setup build/published/bert
	PYTHONPATH=$(abspath build/published) python benchmarks/simulation.py

# Installs nothing, since a machine with a card may have no network.
calibrate:
	$(PYTHON) benchmarks/calibrate/compare.py build/calibrate $(CARD:%=--card %) $(AGAINST:%=--against %)

# Needs an otherwise idle GPU with at least 64 GiB, and TensorFlow's CUDA libraries. CARD is the model to simulate.
validate-gpu: OUTPUT_DIRECTORY = build/gpu-validation
validate-gpu: SCRIPTS = benchmarks/gpu_validation
validate-gpu: setup
	mkdir -p $(OUTPUT_DIRECTORY)
	python $(SCRIPTS)/guide.py > $(OUTPUT_DIRECTORY)/guide.txt
	total_mib=$$(nvidia-smi --id=0 --query-gpu=memory.total --format=csv,noheader,nounits) && \
	python $(SCRIPTS)/min_limit.py $(OUTPUT_DIRECTORY)/captures --gpu-mib $$((total_mib * 9 / 10)) --jobs $(JOBS) \
		$(CARD:%=--card %) > $(OUTPUT_DIRECTORY)/min_limit.jsonl
	python $(SCRIPTS)/overhead.py $(OUTPUT_DIRECTORY)/captures resnet50_graph,eager_cnn,mlp_xla resnet50_xla \
		text_encoder_graph > $(OUTPUT_DIRECTORY)/overhead.jsonl
	python $(SCRIPTS)/exit_status.py $(CARD:%=--card %) > $(OUTPUT_DIRECTORY)/exit_status.jsonl
	python $(SCRIPTS)/corpus.py --jobs $(JOBS) > $(OUTPUT_DIRECTORY)/corpus.jsonl

clean:
	rm -rf build $(VENV)
