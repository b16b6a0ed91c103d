PYTHON ?= python3
BIN := .venv/bin
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: browser demo test

demo: .venv/installed
	$(BIN)/lenswright design examples/objective-20x.toml --out results/demo-$$(date +%Y%m%d-%H%M%S)

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

# The tests of the page are skipped without Chromium. This installs it on Debian.
browser:
	command -v "$${CHROMIUM:-chromium}" || { $(SUDO) apt-get update -qq && \
		$(SUDO) apt-get install -qq --no-install-recommends chromium fonts-liberation; }
	command -v "$${CHROMIUM:-chromium}"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
