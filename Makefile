PYTHON ?= python3
BIN := .venv/bin
TORCH_BIN := .venv-torch/bin
MARKS ?= torch or corpus or slow
INSTALL_INPUTS := pyproject.toml hatch_build.py $(wildcard engine/*.[ch])
# As an install does. Many tests and benchmarks start a process.
COMPILE := -m compileall -q codegen generated src templates
CPP_SOURCES := $(wildcard */cpp/*.h */cpp/*.cpp templates/*/cpp/*.h templates/*/cpp/*.inc)

# The generator needs little, so it has a small environment, unless .venv is there anyway.
GENERATOR_READY := $(wildcard .venv/ready)
PT2GEN := $(if $(GENERATOR_READY),$(BIN)/pt2gen,$(PYTHON) codegen/standalone.py)

.PHONY: regen check freeze test test-full test-shared lowest lint bench additions fuzz fuzz-cpp releases operators kernels live sound passes

regen: $(GENERATOR_READY)  ## Restamp schema.yaml and write generated/
	@$(PT2GEN) generate --restamp $(if $(filter-out 0 no false,$(BUMP)),--bump) $(if $(AGAINST),--against $(AGAINST))

check: $(GENERATOR_READY)  ## Fail unless schema, version, generated code and the dtype table agree
	@$(PT2GEN) check $(if $(AGAINST),--against $(AGAINST))
	@PYTHONPATH=src:generated $(PYTHON) -m pt2kit.schema_check

freeze: check  ## Release the schema: add it to schemas/torch/
	@$(PT2GEN) freeze

test: .venv/ready  ## The quick tests, which need no torch
	@$(BIN)/python $(COMPILE)
	$(BIN)/pytest -q -n auto

test-full: .venv-torch/ready  ## The tests that need torch, a browser or time; a missing tool fails them
	@$(TORCH_BIN)/python $(COMPILE)
	$(TORCH_BIN)/pytest -q -n auto -m "($(MARKS)) and not shared"

test-shared: .venv-torch/ready  ## The tests on other people's files; a missing ../shared fails them
	@$(TORCH_BIN)/python $(COMPILE)
	$(TORCH_BIN)/pytest -q -m shared

lint: .venv-torch/ready .venv-eslint/ready
	$(TORCH_BIN)/black --check -q --diff .
	$(TORCH_BIN)/ruff check -q .
	$(TORCH_BIN)/clang-format --dry-run -Werror engine/*.[ch] $(CPP_SOURCES)
	clang-tidy --quiet generated/cpp/*/*.cpp examples/cpp/*.cpp -- -std=c++17 -Igenerated/cpp/pt2schema
	$(TORCH_BIN)/python -m tests.rust.lint
	NODE_PATH=.venv-eslint/node_modules .venv-eslint/node_modules/.bin/eslint src/pt2kit/tools/view/assets
	$(TORCH_BIN)/mypy

bench: .venv-torch/ready  ## Every speed and memory target; SUITES="codec" picks some
	@$(TORCH_BIN)/python $(COMPILE)
	$(TORCH_BIN)/python -m benchmarks $(SUITES)

fuzz: .venv/ready  ## The C engine against Python, under sanitizers; takes INPUTS and SEED
	$(BIN)/python -m tests.engine.fuzz $(if $(INPUTS),--inputs $(INPUTS)) $(if $(SEED),--seed $(SEED))

additions: .venv-torch/ready  ## Edit the schema in a copy of the project, and run every quick test there
	ALL_TESTS=1 $(TORCH_BIN)/pytest -q -m slow tests/additions

fuzz-cpp: .venv/ready  ## The generated C++ against Python, under sanitizers; takes INPUTS and SEED
	$(BIN)/python -m tests.cpp.fuzz $(if $(INPUTS),--inputs $(INPUTS)) $(if $(SEED),--seed $(SEED))

releases: .venv/ready  ## Run converted programs on each real torch release
	$(BIN)/pip install -q uv
	$(BIN)/python -m proofs.releases $(RELEASES)

operators: .venv/ready  ## Survey each real torch release's operator schemas
	$(BIN)/pip install -q uv
	$(BIN)/python -m proofs.releases --survey

kernels: .venv-torch/ready  ## Measure where each real torch release's operators differ
	$(TORCH_BIN)/pip install -q uv
	$(TORCH_BIN)/python -m proofs.kernels

live: .venv-torch/ready  ## Round-trip real models and torch's operator samples
	$(TORCH_BIN)/pip install -q --no-warn-conflicts transformers
	$(TORCH_BIN)/python -m proofs.live

sound: .venv-torch/ready  ## Every tool on what torch round-trips, and validate on what it refuses
	$(TORCH_BIN)/python -m proofs.live.sound
	$(TORCH_BIN)/python -m proofs.live.damage

passes: .venv-torch/ready  ## Cut, pin and prune the real models of ../shared, and run the results
	$(TORCH_BIN)/pip install -q --no-warn-conflicts transformers
	$(TORCH_BIN)/python -m proofs.passes

lowest: .venv/ready  ## The quick tests, or TESTS, on the lowest versions that pyproject.toml allows
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear --python $(PYTHON) .venv-lowest
	CC=none $(BIN)/uv pip install -q --python .venv-lowest --resolution lowest-direct -e ".[test]"
	PT2GEN_PURE_PYTHON=1 .venv-lowest/bin/pytest -q $(TESTS)
	rm -r .venv-lowest

.venv/ready: $(INSTALL_INPUTS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[test]"
	@touch $@

.venv-eslint/ready:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .venv-eslint eslint@9.39.5 @eslint/js@9.39.5 globals@17.15.1
	@touch $@

# ExecuTorch goes in without its dependencies, which would replace this torch.
.venv-torch/ready: $(INSTALL_INPUTS)
	$(PYTHON) -m venv .venv-torch
	$(TORCH_BIN)/pip install -q torch==2.13.0
	$(TORCH_BIN)/pip install -q --no-deps executorch==1.4.1 torchao==0.18.0
	$(TORCH_BIN)/pip install -q --no-warn-conflicts -e ".[test,browser,thrift,lint,bench]" flatbuffers ruamel.yaml tabulate expecttest
	@touch $@
