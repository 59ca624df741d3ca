PYTHON ?= python3
BIN := .venv/bin
RADON := --sampling-variance 0.637 --prior-variance 0.02

.PHONY: demo test lint check-install clean

demo: .venv/base
	mkdir -p build
	$(BIN)/cpfl-opt solve instances/radon-20.csv $(RADON) --certificate build/radon-20.json
	$(BIN)/cpfl-opt verify build/radon-20.json
	$(BIN)/cpfl-opt solve instances/radon-counties.csv $(RADON) --certificate build/radon-counties.json
	$(BIN)/cpfl-opt verify build/radon-counties.json

test: .venv/dev
	$(BIN)/pytest -q -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Downloads the dependencies into fresh environments of $(PYTHON), which takes a few minutes.
check-install: .venv/dev
	PYTHON=$(PYTHON) $(BIN)/pytest -v tests/installing/clean_environments.py

clean:
	rm -rf .venv build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
