PYTHON ?= python3
BIN := .venv/bin
DEMO := --source demo-digits@source --target demo-digits@target --steps 600 --overwrite

.PHONY: install test lint demo

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: install
	$(BIN)/uda train $(DEMO) --method source-only --out runs/demo-source-only
	$(BIN)/uda train $(DEMO) --method dlarec --set report.images=true --out runs/demo-dlarec
	$(BIN)/uda train $(DEMO) --out runs/demo-auto
	@$(BIN)/python benchmarks/demo_gain.py runs/demo-source-only runs/demo-dlarec runs/demo-auto
