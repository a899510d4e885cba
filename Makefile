PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[train,serve,dev]"
	touch $@

demo: install
	$(BIN)/tongyin demo --out runs/demo

# Tiny models gain little from threads, so the cores go to two workers.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
