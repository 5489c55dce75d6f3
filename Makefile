PYTHON ?= python3
BIN := .venv/bin
DEMO := .cache/demo

.PHONY: setup bytecode test test-all lint demo bench lock

setup: .venv/ready

.venv/ready: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	touch $@

# The tests start thousands of processes that may not write bytecode, and each would compile what it imports anew.
bytecode: setup
	$(BIN)/python -m compileall -q src runtimes/python
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --help >/dev/null

test: bytecode
	$(BIN)/pytest -q -n 2 -m "not slow"

test-all: bytecode
	TESTCARVE_TEST_FETCH=1 $(BIN)/pytest -q -n 2

# On a copy, so that the example stays without tests.
demo: setup
	rm -rf $(DEMO) && mkdir -p $(DEMO) && cp -R examples/lending/. $(DEMO)
	cd $(DEMO) && "$(CURDIR)/$(BIN)/testcarve" generate --apply -- "$(CURDIR)/$(BIN)/python" app.py
	cd $(DEMO) && cat tests/test_desk.py && "$(CURDIR)/$(BIN)/pytest" -q

# Options go in BENCH; docs/performance.md lists them.
bench: setup
	@$(BIN)/python benchmarks/run.py $(BENCH)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o requirements.lock
