PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint clean

demo: .venv/base
	mkdir -p build
	$(BIN)/cpfl-opt solve instances/radon-20.csv --sampling-variance 0.637 --prior-variance 0.02 \
		--certificate build/radon.certificate.json
	$(BIN)/cpfl-opt verify build/radon.certificate.json

test: .venv/dev
	$(BIN)/pytest -q -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
