PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed .venv/kernels-current
	$(BIN)/henka demo

test: .venv/dev-installed .venv/kernels-current .components/unpacked
	$(BIN)/python -c 'from henka_service.engine.warm_up import warm_up; warm_up()'  # Or each worker would compile.
	$(BIN)/pytest --numprocesses 4 --dist loadfile

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@

# numba's cache does not notice an edit to a function that another file calls.
.venv/kernels-current: $(shell find detectors -name '*.py') | .venv/installed
	find detectors service -name '*.nb[ic]' -delete
	touch $@

.components/unpacked: tests/install-components.sh
	tests/install-components.sh
	mkdir -p .components && touch $@
