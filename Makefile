PYTHON ?= python3
BIN := .venv/bin
DEMO := --source demo-digits@source --target demo-digits@target --steps 300 --overwrite

.PHONY: install test lint demo

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: install
	$(BIN)/uda train $(DEMO) --method source-only --out runs/demo-source-only
	$(BIN)/uda train $(DEMO) --method dlarec --out runs/demo-dlarec
	$(BIN)/uda export-recon runs/demo-dlarec --out runs/demo-dlarec/recon --overwrite
	@$(BIN)/python benchmarks/demo_gain.py runs/demo-source-only runs/demo-dlarec
