# Each target sets up what it needs in .venv. docs/reproducing.md explains the variables.
PYTHON ?= python3
VENV ?= .venv
OUT ?= runs
BIN := $(VENV)/bin
HARNESS := $(BIN)/python -m harness
INSTALLED := $(VENV)/.installed
DEV_INSTALLED := $(VENV)/.dev-installed

quote = '$(subst ','\'',$(1))'
flag = $(if $(2),$(1) $(call quote,$(2)))
# Only what is typed after `make` counts, since names such as SEEDS may be in the environment for other reasons.
typed = $(if $(filter command line,$(origin $(1))),$(value $(1)))
comma := ,
GRID_FLAGS = --out $(call quote,$(OUT)) \
	$(call flag,--devices,$(call typed,DEVICES)) \
	$(call flag,--seeds,$(call typed,SEEDS)) \
	$(call flag,--order-seeds,$(call typed,ORDER_SEEDS)) \
	$(call flag,--backbone,$(call typed,BACKBONE)) \
	$(call flag,--profile,$(call typed,PROFILE)) \
	$(call flag,--only,$(call typed,ONLY)) \
	$(call flag,--data-dir,$(call typed,DATA_DIR)) \
	$(subst $(comma),' --bench ',$(call flag,--bench,$(call typed,BENCHES))) \
	$(if $(filter-out 0,$(call typed,INSIST)),--insist) $(ARGS)

GRIDS := demo table1 table2 ablation fidelity long
GROCERY ?= ../shared/data/grocery40.zip
CIFAR_SUBSET ?= ../shared/data/cifar100-subset.zip
RESULT_GRIDS := $(wildcard results/grids/*.yaml)

.PHONY: help install $(GRIDS) published test test-install test-slurm seal pins lint parity results reports wheels gpu-check

help:
	@echo 'make demo        all methods on a few digits, ending in a table and a figure'
	@echo 'make table1      the main table; also table2, ablation, fidelity and long'
	@echo 'make published   the published tables, quoted'
	@echo 'make install     set up $(BIN)/harness'
	@echo 'make test        the tests; also lint, test-install, test-slurm, parity and gpu-check'

install: $(INSTALLED)

$(INSTALLED): setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --disable-pip-version-check -e .
	touch $@

$(DEV_INSTALLED): setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --disable-pip-version-check -e '.[dev]'
	touch $(INSTALLED) $@

$(GRIDS): $(INSTALLED)
	$(HARNESS) grid $@ $(GRID_FLAGS)

published: $(INSTALLED)
	@$(HARNESS) published

test: $(DEV_INSTALLED)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

test-install test-slurm: test-%: $(DEV_INSTALLED)
	$(BIN)/python -m pytest -m $*

# Declares that edits to our own files leave the results as they were, so that stored runs still count.
seal: $(DEV_INSTALLED)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 tests/pinned tests/golden
	$(BIN)/python -m harness.inputs.shipped_code

pins: $(DEV_INSTALLED)
	$(BIN)/python tests/pinned/test_pinned.py

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

parity: $(INSTALLED)
	$(HARNESS) data add results/grocery40.yaml $(call quote,$(GROCERY))
	$(HARNESS) grid results/grids/parity.yaml --no-figures $(GRID_FLAGS)
	$(BIN)/python -m results.parity $(call quote,$(OUT))

results: $(INSTALLED)
	$(HARNESS) data add results/grocery40.yaml $(call quote,$(GROCERY))
	$(HARNESS) data add results/cifar100-subset.yaml $(call quote,$(CIFAR_SUBSET))
	for grid in $(RESULT_GRIDS); do $(HARNESS) grid $$grid --out results/runs $(call flag,--devices,$(call typed,DEVICES)) || exit; done
	$(BIN)/python -m results.refresh

reports: $(INSTALLED)
	$(BIN)/python -m results.refresh

# For a GPU machine with no network whose Python lacks msgspec: make the wheel here, and copy wheels/ along.
wheels:
	$(PYTHON) -m pip download --dest wheels --only-binary :all: --no-deps --python-version $(or $(FOR_PYTHON),3.12) msgspec

gpu-check: GPU_PYTHON = $(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON))
gpu-check:
	@$(GPU_PYTHON) -c 'import msgspec' 2>/dev/null || test -d build/offline/msgspec || \
		$(GPU_PYTHON) -m pip install -q --no-index --find-links wheels --target build/offline msgspec || \
		{ echo 'gpu-check needs msgspec: run `make wheels` where there is a network, and copy wheels/ here'; exit 2; }
	PYTHONPATH=build/offline HF_HUB_OFFLINE=1 $(GPU_PYTHON) -m harness.checking.gpu_check $(call quote,$(OUT)/gpu-check.json) $(ARGS)
