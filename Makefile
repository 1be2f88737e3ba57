# Every target sets itself up from a bare python3 (3.11 to 3.13): no compiler, no system MPI.
PYTHON ?= python3
BIN := .venv/bin
RADEX_BIN := .venv-radex/bin

.PHONY: demo test lint test-radex

demo: .venv/.mpich
	test -f demo/run.toml || $(BIN)/hpcmcmc init l1544-ocs demo
	$(BIN)/hpcmcmc run demo/run.toml
	$(BIN)/hpcmcmc summary demo/output >demo/summary.txt
	@echo "The corner plot is demo/output/corner.png"

test: .venv/.test
	$(BIN)/pytest -n 2

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# spectralradex needs NumPy 1 and Python 3.11, so it has an environment of its own.
test-radex: pyproject.toml
	$(PYTHON) -m venv .venv-radex
	$(RADEX_BIN)/pip install --quiet --editable '.[radex,mpich]' hypothesis pytest pytest-timeout
	$(RADEX_BIN)/pytest -k spectralradex

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.mpich .venv/.lint: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

.venv/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[mpich,ui,test]'
	touch $@
