# Each target sets up what it needs in .venv. docs/reproducing.md explains the variables.
PYTHON ?= python3
VENV ?= .venv
OUT ?= runs
BIN := $(VENV)/bin
HARNESS := $(BIN)/python -m harness
PIP := $(BIN)/python -m pip --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal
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

# An archive's path is needed once; the harness remembers it.
add_data = $(if $(call typed,$(2)),$(HARNESS) data add $(1) $(call quote,$(call typed,$(2))) \
	$(call flag,--data-dir,$(call typed,DATA_DIR)))
TORCH_INSTALLED := $(if $(TORCH_INDEX),$(VENV)/.torch-$(firstword $(shell echo $(call quote,$(TORCH_INDEX)) | cksum)))

GRIDS := demo table1 table2 ablation fidelity long field domains
RESULT_GRIDS := $(wildcard results/grids/*.yaml)

.PHONY: help install $(GRIDS) few-shot language fair published test test-slow test-install test-slurm test-lowest seal pins lint \
	parity results reports wheels gpu-check

help:
	@echo 'make demo        all methods on a few digits, ending in a table and a figure'
	@echo 'make table1      the main table; also table2, ablation, fidelity and long'
	@echo 'make field       every family of methods in one table'
	@echo 'make language    the methods that read class names, and others on the same CLIP'
	@echo 'make domains     domain-incremental learning on Office-Home, DomainNet and CORe50'
	@echo 'make few-shot    five-shot learning on the official session lists (LISTS=FOLDER), or on BENCHES'
	@echo 'make fair        the main table, with every method tuned at the same budget (TRIALS=N)'
	@echo 'make published   the published tables, quoted'
	@echo 'make install     set up $(BIN)/harness; TORCH_INDEX=URL takes another build of torch'
	@echo 'make test        the quick tests; also lint, test-slow, test-install, test-slurm, test-lowest, parity and gpu-check'

install: $(INSTALLED)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.torch-%: | $(BIN)/python
	$(PIP) install --force-reinstall --index-url $(call quote,$(TORCH_INDEX)) torch torchvision
	rm -f $(VENV)/.torch-*
	touch $@

$(INSTALLED): setup.cfg $(TORCH_INSTALLED) | $(BIN)/python
	$(PIP) install -e .
	touch $@

$(DEV_INSTALLED): setup.cfg $(TORCH_INSTALLED) | $(BIN)/python
	$(PIP) install -e '.[dev]'
	touch $(INSTALLED) $@

$(GRIDS): $(INSTALLED)
	$(HARNESS) grid $@ $(GRID_FLAGS)

# The link keeps the session lists, so LISTS is needed only once.
few-shot: LINK = examples/few-shot/index_list
few-shot: $(INSTALLED)
	$(if $(call typed,LISTS),lists=$$(cd $(call quote,$(call typed,LISTS)) && pwd) && ln -sfn "$$lists" $(LINK))
	@$(if $(call typed,BENCHES),true,test -d $(LINK)) || { \
		echo 'make few-shot needs LISTS=FOLDER, the folder data/index_list of github.com/icoz69/CEC-CVPR2021'; exit 2; }
	$(HARNESS) grid examples/few-shot/official-lists.yaml $(GRID_FLAGS)

language: $(VENV)/.language-installed
	$(HARNESS) grid $@ $(GRID_FLAGS)

$(VENV)/.language-installed: $(INSTALLED)
	$(PIP) install -e '.[language]'
	touch $@

fair: $(INSTALLED)
	$(HARNESS) tune table1 --trials $(call quote,$(or $(call typed,TRIALS),8)) $(GRID_FLAGS)

published: $(INSTALLED)
	@$(HARNESS) published

test: $(DEV_INSTALLED)
	$(PYTEST) $(ARGS)

test-slow: $(DEV_INSTALLED)
	$(PYTEST) -m 'slow or latex' $(ARGS)

test-install test-slurm: test-%: $(DEV_INSTALLED)
	$(BIN)/python -m pytest -m $*

# The tests with every dependency at the lower bound that setup.cfg gives it.
test-lowest: LOWEST_VENV ?= build/lowest
test-lowest:
	$(PYTHON) -m venv $(LOWEST_VENV)
	sed -n 's/^    \([A-Za-z_-]*\)>=/\1==/p' setup.cfg > $(LOWEST_VENV)/bounds.txt
	$(LOWEST_VENV)/bin/python -m pip install --constraint $(LOWEST_VENV)/bounds.txt -e '.[dev]'
	$(LOWEST_VENV)/bin/python -m pytest -n auto --maxprocesses 4 -m 'not (slurm or install)' $(ARGS)

# Declares that edits to our own files leave the results as they were, so that stored runs still count. Once, before landing.
seal: $(DEV_INSTALLED)
	$(PYTEST) -m 'not (slurm or install)' -k 'not test_the_seal_is_current'
	$(BIN)/python -m harness.spec.seal

pins: $(DEV_INSTALLED)
	$(BIN)/python tests/pinned/test_pinned.py

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

parity: $(INSTALLED)
	$(call add_data,results/grocery40.yaml,GROCERY)
	for grid in results/grids/parity*.yaml; do $(HARNESS) grid $$grid --no-figures $(GRID_FLAGS) || exit; done
	$(BIN)/python -m results.scripts.parity $(call quote,$(OUT))

results: $(INSTALLED)
	$(call add_data,results/grocery40.yaml,GROCERY)
	$(call add_data,results/cifar100-subset.yaml,CIFAR_SUBSET)
	$(call add_data,results/pacs-subset.yaml,PACS_SUBSET)
	for grid in $(RESULT_GRIDS); do $(HARNESS) $$(grep -q '^tune:' $$grid && echo tune || echo grid) $$grid --out results/runs \
		$(call flag,--devices,$(call typed,DEVICES)) $(call flag,--data-dir,$(call typed,DATA_DIR)) || exit; done
	$(BIN)/python -m results.scripts.refresh

reports: $(INSTALLED)
	$(BIN)/python -m results.scripts.refresh

# For a GPU machine with no network whose Python lacks msgspec: make the wheel here, and copy wheels/ along.
wheels:
	$(PYTHON) -m pip download --dest wheels --only-binary :all: --no-deps --python-version $(or $(FOR_PYTHON),3.12) msgspec

gpu-check: GPU_PYTHON = $(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON))
gpu-check:
	@$(GPU_PYTHON) -c 'import msgspec' 2>/dev/null || test -d build/offline/msgspec || \
		$(GPU_PYTHON) -m pip install -q --no-index --find-links wheels --target build/offline msgspec || \
		{ echo 'gpu-check needs msgspec: run `make wheels` where there is a network, and copy wheels/ here'; exit 2; }
	PYTHONPATH=build/offline HF_HUB_OFFLINE=1 $(GPU_PYTHON) -m harness.checking.gpu_check $(call quote,$(OUT)/gpu-check.json) $(ARGS)
