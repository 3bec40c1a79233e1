PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check coverage bench

demo: .venv/has-metabn
	$(BIN)/metabn query burglary Burglary --given JohnCalls=yes --given MaryCalls=yes

test: .venv/has-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

check: .venv/has-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent check

# Compiled lines cannot be traced, so the kernels run as Python, on fewer examples. Their hashes
# wrap round on purpose, which NumPy warns of.
coverage: .venv/has-dev
	NUMBA_DISABLE_JIT=1 EXAMPLES=15 $(BIN)/pytest -q -n auto --maxprocesses 4 -m "not compiled" \
		-W "ignore:overflow encountered in scalar" --cov=metabn --cov-report=term-missing:skip-covered

bench: .venv/has-dev
	$(BIN)/python -m benchmarks $(JOBS)

node_modules: package.json
	npm install --silent --no-audit --no-fund
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-metabn: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip install --quiet --ignore-requires-python "pgmpy>=1.1.2"
	touch $@
