PYTHON ?= python3
BIN := .venv/bin
HOME_ASSISTANT := .venv/home-assistant

.PHONY: install browser demo test test-real test-home lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[all,dev]"
	touch $@

demo: install
	$(BIN)/tongyin demo --out runs/demo

# For tests/browser: the system's Chromium if there is one, Debian's package for root, and otherwise Playwright's own.
browser: install
	command -v chromium || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release \
	     && apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
	|| $(BIN)/playwright install --only-shell chromium

# Tiny models gain little from threads, so the cores go to two workers.
test: browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

# It downloads bert-base-chinese.
test-real: install
	$(BIN)/pytest tests/real_weights

# Home Assistant needs a newer Python than tongyin does, which micromamba gets from conda-forge.
$(HOME_ASSISTANT)/installed: tests/real_home/requirements.txt | .venv/installed
	micromamba create --yes --quiet --prefix $(abspath $(HOME_ASSISTANT)) --override-channels --channel conda-forge python=3.14 pip
	$(HOME_ASSISTANT)/bin/pip install --quiet --no-compile --requirement $<
	touch $@

test-home: install $(HOME_ASSISTANT)/installed
	HOME_ASSISTANT_PYTHON=$(HOME_ASSISTANT)/bin/python $(BIN)/pytest tests/real_home

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
