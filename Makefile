PYTHON ?= python3
BIN := .venv/bin
EDITOR_DIR := editors/vscode
NODE_DIR := runtimes/node
JVM_DIR := runtimes/jvm
AGENT := $(JVM_DIR)/dist/testcarve-agent.jar
DEMO := .cache/demo

.PHONY: setup runtime bytecode test test-editor test-model test-all lint lint-python lint-node lint-jvm vsix demo bench lock

setup: .venv/ready

.venv/ready: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	touch $@

# The tests start thousands of processes that may not write bytecode, and each would compile what it imports anew.
bytecode: setup runtime
	$(BIN)/python -m compileall -q src runtimes/python
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --help >/dev/null

test: bytecode
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow and not editor and not model"

test-editor: bytecode vsix
	$(BIN)/pytest -q -n 2 --dist worksteal tests/vscode -m "not slow"

test-model: bytecode
	$(BIN)/pytest -q tests/real_model

test-all: bytecode vsix
	TESTCARVE_TEST_FETCH=1 $(BIN)/pytest -q -n 2 --dist worksteal -m "not model"

%/node_modules: %/package-lock.json
	cd $* && npm ci --loglevel error
	touch $@

# This runs its own tests too.
$(AGENT): $(JVM_DIR)/pom.xml runtimes/redaction/rules.json $(shell find $(JVM_DIR)/src -type f)
	cd $(JVM_DIR) && mvn --quiet --batch-mode package

runtime: $(NODE_DIR)/node_modules $(AGENT)
	cd $(NODE_DIR) && npm run --silent build

vsix: $(EDITOR_DIR)/node_modules
	mkdir -p dist
	cd $(EDITOR_DIR) && npm run --silent package

# On a copy, so that the example stays without tests.
demo: setup
	rm -rf $(DEMO) && mkdir -p $(DEMO) && cp -R examples/lending/. $(DEMO)
	cd $(DEMO) && "$(CURDIR)/$(BIN)/testcarve" generate --apply -- "$(CURDIR)/$(BIN)/python" app.py
	cd $(DEMO) && cat tests/test_desk.py && "$(CURDIR)/$(BIN)/pytest" -q

# Options go in BENCH; docs/performance.md lists them.
bench: setup runtime
	@$(BIN)/python benchmarks/run.py $(BENCH)

lint: lint-python lint-node lint-jvm

lint-python: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-node: $(EDITOR_DIR)/node_modules $(NODE_DIR)/node_modules
	cd $(EDITOR_DIR) && npm run --silent lint
	cd $(NODE_DIR) && npm run --silent lint

# The compiler, which checks the types, also treats each of its warnings as an error.
lint-jvm: $(AGENT)
	cd $(JVM_DIR) && mvn --quiet --batch-mode spotless:check checkstyle:check

lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o requirements.lock
