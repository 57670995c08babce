PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
# make looks a simple command up on the PATH that it started with, so name the folder too.
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: release test lint format docs live harnesses embeddings bench

release: $(VENV)/.runtime  ## Build the example dataset's draft release
	$(BIN)/dvc repro

test: $(VENV)/.dev  ## Run the tests that need no model
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: $(VENV)/.runtime  ## Regenerate dvc.yaml, params.schema.json and the reference pages
	$(BIN)/python docs/generate.py

live: $(VENV)/.dev  ## Pilot and label with a real model on llama.cpp (needs micromamba; 1.3 GB)
	tests/live/setup_llama.sh
	$(BIN)/pytest -m live tests/live

harnesses: $(VENV)/.dev  ## Run a release in datasets, mlcroissant, lm-eval, Inspect and Lighteval
	tests/live/setup_harnesses.sh
	DATASETS_PYTHON=$(CURDIR)/.venv-harnesses/bin/python \
		$(BIN)/pytest -m live tests/export tests/release/test_elsewhere.py tests/jobs

embeddings: $(VENV)/.dev  ## Test dedup and coverage with the real multilingual model
	$(INSTALL) torch==2.13.0 --editable '.[embeddings]'
	$(BIN)/pytest -m live tests/dedup tests/audit

bench: $(VENV)/.dev  ## Time everything beside its peers; about an hour on two cores
	$(INSTALL) rensa==0.5.0 girth==0.8.0
	$(BIN)/python benchmarks/whole_build.py example
	$(BIN)/python benchmarks/whole_build.py peer
	$(BIN)/python benchmarks/whole_build.py scale
	$(BIN)/python benchmarks/ingest.py
	$(BIN)/python benchmarks/dedup.py
	$(BIN)/python benchmarks/contamination.py speed template $(if $(DECON),--decon $(DECON))
	$(BIN)/python benchmarks/sampling.py
	$(BIN)/python benchmarks/scoring.py
	$(BIN)/python benchmarks/calibration.py
	$(BIN)/python benchmarks/agreement.py --only speed
	$(BIN)/python benchmarks/releases.py 1000000
	$(BIN)/python benchmarks/scores.py speed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.runtime
